package heap

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JavaName turns a class name in any of the JVM's spellings ("java/util/Map",
// "[B", "[Ljava.lang.String;", "Ljava/lang/String;") into the spelling of Java
// source. A hidden class keeps its suffix as the JVM prints it: "T$$Lambda/0x4d04".
func JavaName(name string) string {
	element := strings.TrimLeft(name, "[")
	dimensions := len(name) - len(element)
	switch {
	case len(element) > 2 && element[0] == 'L' && element[len(element)-1] == ';':
		element = element[1 : len(element)-1]
	case dimensions > 0 && len(element) == 1 && TypeOf(element[0]) > Ref:
		element = TypeOf(element[0]).String()
	}
	element, suffix := cutHiddenSuffix(element)
	return strings.ReplaceAll(element, "/", ".") + suffix + strings.Repeat("[]", dimensions)
}

// cutHiddenSuffix splits off the number that makes a hidden or anonymous
// class's name unique. No identifier begins with a digit, so no package is taken for one.
func cutHiddenSuffix(name string) (base, suffix string) {
	at := strings.LastIndexAny(name, "/+")
	if at < 0 || at == len(name)-1 || name[at+1] < '0' || name[at+1] > '9' {
		return name, ""
	}
	if name[at] == '+' && !strings.HasPrefix(name[at+1:], "0x") {
		return name, ""
	}
	return name[:at], "/" + name[at+1:]
}

// SymbolText decodes a name that the JVM stores in modified UTF-8, where NUL
// takes two bytes and a supplementary character is a pair of three-byte
// surrogates (JVMS 4.4.7). Standard UTF-8 is accepted too; other bytes become U+FFFD.
func SymbolText(b []byte) string {
	if utf8.Valid(b) {
		return string(b)
	}
	var units []uint16
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		switch {
		case len(b) >= 2 && b[0] == 0xC0 && b[1] == 0x80:
			units, size = append(units, 0), 2
		case len(b) >= 3 && b[0] == 0xED && b[1]&0xE0 == 0xA0 && b[2]&0xC0 == 0x80:
			units, size = append(units, 0xD000|uint16(b[1]&0x3F)<<6|uint16(b[2]&0x3F)), 3
		default:
			units = utf16.AppendRune(units, r)
		}
		b = b[size:]
	}
	return string(utf16.Decode(units))
}
