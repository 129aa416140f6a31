package jdk

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/heapscan/heapscan/heap"
)

// Chars is text as the JVM stores it. It is valid until the snapshot is closed.
type Chars struct {
	Data      []byte
	Wide      bool // UTF-16; otherwise Latin-1
	bigEndian bool
}

// Chars returns the text of a String, a StringBuilder, a StringBuffer or a
// char[], without copying it. It returns false for other objects, and if the
// snapshot lacks the characters.
func (r *Reader) Chars(o heap.Object) (Chars, bool) {
	s := r.shape(o.Class) // a view would be copied from the stack, which stalls on every string of a pass
	if s.kind != KindString && s.kind != KindBuilder {
		return r.arrayChars(&o, heap.Char)
	}
	array, ok := r.Find(r.readSlot(o.Record, s.slots[value]).Addr())
	if !ok {
		return Chars{}, false
	}
	c, ok := r.arrayChars(&array, heap.Byte)
	if ok {
		c.Wide, c.bigEndian = r.readSlot(o.Record, s.slots[flag]).Bool(), r.Info.Layout.BigEndian
	} else if c, ok = r.arrayChars(&array, heap.Char); !ok {
		return Chars{}, false
	}
	// A string is a part of its array only where it has an offset, up to JDK 7.
	// Later Android has just a count, with a flag in it.
	if s.kind == KindBuilder || s.has(start) {
		v := r.view(o)
		c = c.slice(r.count(v, start), r.count(v, size))
	}
	return c, true
}

func (r *Reader) arrayChars(array *heap.Object, elem heap.Type) (Chars, bool) {
	if r.Class(array.Class).Elem != elem {
		return Chars{}, false
	}
	data := r.Elements(*array)
	return Chars{data, elem == heap.Char, r.Encoding.BigEndian}, len(data) > 0 || array.Length == 0
}

// Text returns the first limit characters of what [Reader.Chars] reads, or all
// of them if limit is zero. Where it cuts, it adds "…".
func (r *Reader) Text(o heap.Object, limit int) (string, bool) {
	c, ok := r.Chars(o)
	if limit > 0 && c.Len() > limit {
		return c.Prefix(limit).String() + "…", ok
	}
	return c.String(), ok
}

// TextAt is [Reader.Text] by address. It is empty where there is no text.
func (r *Reader) TextAt(addr heap.Addr, limit int) string {
	o, ok := r.Find(addr)
	if !ok {
		return ""
	}
	text, _ := r.Text(o, limit)
	return text
}

// Len returns the length as Java counts it, in UTF-16 code units.
func (c Chars) Len() int { return len(c.Data) / c.width() }

func (c Chars) width() int {
	if c.Wide {
		return 2
	}
	return 1
}

func (c Chars) slice(from, n int) Chars {
	from = min(from, c.Len())
	c.Data = c.Data[from*c.width():][:min(n, c.Len()-from)*c.width()]
	return c
}

// From returns the text without its first n code units.
func (c Chars) From(n int) Chars { return c.slice(n, c.Len()) }

// Prefix returns the first n code units, or one fewer so as not to split a surrogate pair.
func (c Chars) Prefix(n int) Chars {
	if c.Wide && 0 < n && n < c.Len() && utf16.DecodeRune(c.unit(n-1), c.unit(n)) != utf8.RuneError {
		n--
	}
	return c.slice(0, n)
}

func (c Chars) unit(i int) rune {
	if c.bigEndian {
		return rune(binary.BigEndian.Uint16(c.Data[2*i:]))
	}
	return rune(binary.LittleEndian.Uint16(c.Data[2*i:]))
}

// String returns a copy in UTF-8.
func (c Chars) String() string {
	var small [64]byte
	return string(c.Append(small[:0]))
}

// Append appends the text to b in UTF-8. A lone surrogate becomes U+FFFD.
func (c Chars) Append(b []byte) []byte {
	if !c.Wide {
		return appendLatin1(b, c.Data)
	}
	for i, n := 0, c.Len(); i < n; i++ {
		r := c.unit(i)
		if utf16.IsSurrogate(r) && i+1 < n {
			if pair := utf16.DecodeRune(r, c.unit(i+1)); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		b = utf8.AppendRune(b, r)
	}
	return b
}

func appendLatin1(b, text []byte) []byte {
	ascii := 0 // where the present run of ASCII began
	for i, char := range text {
		if char >= utf8.RuneSelf {
			b = utf8.AppendRune(append(b, text[ascii:i]...), rune(char))
			ascii = i + 1
		}
	}
	return append(b, text[ascii:]...)
}
