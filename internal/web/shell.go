package web

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// commandLine writes the commands that read one snapshot, for a POSIX shell.
type commandLine struct {
	snapshot []string // the arguments that name it
	likeMAT  bool
}

// of returns one command. In args, a string that begins with "--" is a flag, and
// is followed by its value: a flag whose value is false or empty is left out.
// Anything else is an argument after the snapshot.
func (c commandLine) of(name string, args ...any) string {
	words, last := []string{"heapscan", name}, []string(nil)
	args = append(args, "--like-mat", c.likeMAT && name != "waste") // which does not take it
	for i := 0; i < len(args); i++ {
		flag, _ := args[i].(string)
		if !strings.HasPrefix(flag, "--") {
			last = append(last, fmt.Sprint(args[i]))
			continue
		}
		i++
		if on, isBool := args[i].(bool); on {
			words = append(words, flag)
		} else if value := fmt.Sprint(args[i]); !isBool && value != "" {
			words = append(words, flag, value)
		}
	}
	words = slices.Concat(words, c.snapshot, last)
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return strings.Join(words, " ")
}

// argument is a word from a heap or a URL, which [commandLine.of] must not take for a flag.
type argument string

// shellQuote returns one word that a shell reads back as s, all of it in printable characters.
func shellQuote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:,+"
	switch {
	case s != "" && strings.Trim(s, plain) == "":
		return s
	case utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }):
		// A backslash leaves the quotes too, since inside them fish takes it for an escape.
		return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(s) + "'"
	}
	var escaped strings.Builder
	for _, c := range []byte(s) {
		if strings.IndexByte(plain, c) >= 0 {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, c)
		}
	}
	return "$'" + escaped.String() + "'"
}
