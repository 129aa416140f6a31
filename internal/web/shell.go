package web

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shellCommand returns a command line for a POSIX shell. In args, a string that
// begins with "--" is a flag, and is followed by its value: a flag whose value
// is false or empty is left out. Anything else is an argument after the snapshot.
func shellCommand(name string, snapshot []string, args ...any) string {
	words, last := []string{"heapscan", name}, []string(nil)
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
	words = append(append(words, snapshot...), last...)
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return strings.Join(words, " ")
}

// argument is a word from a heap or a URL, which [shellCommand] must not take for a flag.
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
