package sagen

import (
	"fmt"
	"strings"
)

// choices names the values of an option.
type choices[T comparable] []struct {
	text  string
	value T
}

func (c choices[T]) name(value T) []byte {
	for _, choice := range c {
		if choice.value == value {
			return []byte(choice.text)
		}
	}
	return nil
}

func (c choices[T]) parse(option string, text []byte, value *T) error {
	var names []string
	for _, choice := range c {
		if choice.text == string(text) {
			*value = choice.value
			return nil
		}
		names = append(names, choice.text)
	}
	last := len(names) - 1
	return fmt.Errorf("the %s is %s or %s, not %q", option, strings.Join(names[:last], ", "), names[last], text)
}
