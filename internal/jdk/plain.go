package jdk

import "github.com/heapscan/heapscan/heap"

// Plain returns the text of a string, cut as by [Reader.Text], the content of a
// box as by [heap.Value.Primitive], or the name of an enum constant. For other
// objects it returns false.
func (r *Reader) Plain(o heap.Object, textLimit int) (any, bool) {
	switch r.Kind(o.Class) {
	case KindString:
		return r.Text(o, textLimit)
	case KindEnum:
		return r.Enum(o)
	case KindBox:
		content, ok := r.Box(o)
		return content.Primitive(), ok
	default:
		return nil, false
	}
}
