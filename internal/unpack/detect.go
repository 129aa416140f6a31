// Package unpack recognises a file by its content, and turns a compressed
// snapshot into a plain one. It leaves the reading of snapshots to others.
package unpack

import (
	"bytes"
	"errors"
	"fmt"
)

// Kind is what a file holds.
type Kind string

// The kinds that can be read.
const (
	HPROF Kind = "hprof"
	ELF   Kind = "elf"
	Gzip  Kind = "gzip"
	Zstd  Kind = "zstd"
	Zip   Kind = "zip"
)

// Compressed reports whether the kind wraps another.
func (k Kind) Compressed() bool { return k == Gzip || k == Zstd || k == Zip }

// HeadBytes is how much of a file [Detect] looks at.
const HeadBytes = 512

const anywhere = -1

var signatures = []struct {
	at      int
	magic   string
	kind    Kind
	foreign string // what the file is, if it cannot be read
}{
	{magic: "JAVA PROFILE 1.0.", kind: HPROF},
	{magic: "\x7fELF", kind: ELF},
	{magic: gzipMagic, kind: Gzip},
	{magic: "\x28\xb5\x2f\xfd", kind: Zstd},
	{at: 1, magic: "\x2a\x4d\x18", kind: Zstd}, // a skippable frame, with which pzstd begins
	{magic: "PK\x03\x04", kind: Zip},

	{at: 2, magic: "portable heap dump", foreign: "an IBM portable heap dump (PHD), which has no field values; Eclipse MAT reads it with the DTFJ plug-in"},
	{magic: "FLR\x00", foreign: "a Java Flight Recorder (JFR) recording; take a heap dump with `jcmd PID GC.heap_dump FILE`"},
	{at: 257, magic: "ustar", foreign: "a tar archive; extract the snapshot first"},
	{magic: "MDMP", foreign: "a Windows minidump; only Linux cores can be read, but `jhsdb jmap --binaryheap` can convert it"},
	{magic: "\xcf\xfa\xed\xfe", foreign: "a macOS (Mach-O) file; only Linux cores can be read, but `jhsdb jmap --binaryheap` can convert a core"},
	{magic: "\xfd7zXZ\x00", foreign: "compressed with xz; pipe it in with `xz -dc FILE | heapscan COMMAND -`"},
	{magic: "BZh", foreign: "compressed with bzip2; pipe it in with `bzip2 -dc FILE | heapscan COMMAND -`"},
	{magic: "\x04\x22\x4d\x18", foreign: "compressed with lz4; pipe it in with `lz4 -dc FILE | heapscan COMMAND -`"},
	{magic: "7z\xbc\xaf\x27\x1c", foreign: "a 7-Zip archive; extract the snapshot first"},
	{magic: "ProblemType:", foreign: "an Apport crash report; extract its CoreDump with apport-unpack"},
	{magic: "version https://git-lfs", foreign: "a Git LFS pointer; fetch the file with `git lfs pull`"},
	{at: anywhere, magic: "Full thread dump", foreign: "a thread dump; take a heap dump with `jcmd PID GC.heap_dump FILE`"},
	{at: anywhere, magic: "#instances", foreign: "a class histogram in text; take a heap dump with `jcmd PID GC.heap_dump FILE`"},
	{at: anywhere, magic: "Java Runtime Environment", foreign: "a JVM's crash log (hs_err); it names the core file, if one was written"},
	{at: anywhere, magic: "<html", foreign: "a web page, perhaps the error of a failed download"},
}

// Detect says what a file that begins with head holds. For any other kind of
// file, the error names it if it can.
func Detect(head []byte) (Kind, error) {
	if len(head) == 0 {
		return "", errors.New("the file is empty")
	}
	head = head[:min(len(head), HeadBytes)]
	for _, s := range signatures {
		switch {
		case s.at == anywhere && !bytes.Contains(head, []byte(s.magic)):
		case s.at != anywhere && !bytes.HasPrefix(head[min(s.at, len(head)):], []byte(s.magic)):
		case s.foreign != "":
			return "", fmt.Errorf("not a heap snapshot that heapscan reads: this is %s", s.foreign)
		default:
			return s.kind, nil
		}
	}
	if bytes.HasPrefix([]byte(signatures[0].magic), head) {
		return "", fmt.Errorf("offset %#x: the file is cut off inside its HPROF header", len(head))
	}
	return "", fmt.Errorf("offset 0x0: neither an HPROF heap dump nor an ELF core: it begins with %+q", head[:min(len(head), 16)])
}
