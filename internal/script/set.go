package script

import (
	"errors"
	"fmt"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

// objectSet is an unchanging set of objects, in snapshot order. It is a bitmap
// of their numbers: no object is read until a script asks for it.
type objectSet struct {
	model   *model
	members *roaring.Bitmap
	subject string        // the members' classes, in words
	classes heap.ClassSet // those that a member may have; nil for any
}

var (
	_ starlark.Sequence   = (*objectSet)(nil)
	_ starlark.Sliceable  = (*objectSet)(nil)
	_ starlark.Container  = (*objectSet)(nil)
	_ starlark.HasBinary  = (*objectSet)(nil)
	_ starlark.HasAttrs   = (*objectSet)(nil)
	_ starlark.Comparable = (*objectSet)(nil)
)

func (m *model) newSet(members *roaring.Bitmap) *objectSet {
	return &objectSet{model: m, members: members}
}

// subset returns a set of some of the members.
func (s *objectSet) subset(members *roaring.Bitmap) *objectSet {
	return &objectSet{s.model, members, s.subject, s.classes}
}

func (m *model) setFunctions() map[string]builtin {
	return map[string]builtin{"instances": m.instances, "objects": m.collect}
}

func (m *model) instances(call arguments) (starlark.Value, error) {
	var class starlark.Value
	var exact bool
	if err := call.unpack("class_name", &class, "exact?", &exact); err != nil {
		return nil, err
	}
	ids, err := m.selectClasses(class)
	if err != nil {
		return nil, call.errorf("%w", err)
	}
	classes := m.jdk.Exactly(ids...)
	if !exact {
		classes = m.jdk.Subtypes(ids...)
	}
	return &objectSet{m, m.objects.Instances(classes), m.jdk.Class(ids[0]).Name, classes}, nil
}

// collect makes a set of the objects in a list, and passes over its nulls.
func (m *model) collect(call arguments) (starlark.Value, error) {
	var list starlark.Iterable = starlark.Tuple{}
	if err := call.unpack("list?", &list); err != nil {
		return nil, err
	}
	members := roaring.New()
	if holder, ok := list.(interface{ held() iter.Seq[heap.Addr] }); ok { // so that its strings are objects too
		for addr := range holder.held() {
			if n := m.objects.Node(addr); n != heap.NoNode {
				members.Add(uint32(n))
			}
		}
		return m.newSet(members), nil
	}
	for element := range starlark.Elements(list) {
		var o objectArg
		if err := o.Unpack(element); err == nil {
			members.Add(uint32(o.node))
		} else if element != starlark.None {
			return nil, call.errorf("%w", err)
		}
	}
	return m.newSet(members), nil
}

func (s *objectSet) String() string       { return "<" + render.Plural(s.Len(), "object") + ">" }
func (*objectSet) Type() string           { return "objects" }
func (*objectSet) Freeze()                {}
func (s *objectSet) Truth() starlark.Bool { return starlark.Bool(!s.members.IsEmpty()) }
func (*objectSet) Hash() (uint32, error)  { return 0, errors.New("unhashable type: objects") }
func (s *objectSet) Len() int             { return int(s.members.GetCardinality()) }

func (s *objectSet) rank(i int) uint32 {
	n, _ := s.members.Select(uint32(i)) // Starlark has checked the range
	return n
}

func (s *objectSet) Index(i int) starlark.Value { return s.model.node(heap.Node(s.rank(i))) }

func (s *objectSet) Slice(start, end, step int) starlark.Value {
	picked := roaring.New()
	if step == 1 && start < end {
		picked.AddRange(uint64(s.rank(start)), uint64(s.rank(end-1))+1)
		return s.subset(roaring.And(picked, s.members))
	}
	for i := start; i < end && step > 0 || i > end && step < 0; i += step {
		picked.Add(s.rank(i))
	}
	return s.subset(picked)
}

func (s *objectSet) Iterate() starlark.Iterator {
	members := s.members.Iterator()
	return &indexIterator{end: s.Len(), at: func(int) starlark.Value { return s.model.node(heap.Node(members.Next())) }}
}

func (s *objectSet) Has(v starlark.Value) (bool, error) {
	o, ok := v.(javaObject)
	return ok && s.members.Contains(uint32(o.base().node)), nil
}

func (s *objectSet) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("sets of objects have no %v", op)
	}
	return s.members.Equals(other.(*objectSet).members) == (op == syntax.EQL), nil
}

// Binary gives union, intersection and difference.
func (s *objectSet) Binary(op syntax.Token, y starlark.Value, _ starlark.Side) (starlark.Value, error) {
	other, ok := y.(*objectSet)
	switch {
	case ok && op == syntax.PIPE:
		return s.model.newSet(roaring.Or(s.members, other.members)), nil
	case ok && op == syntax.AMP:
		return s.subset(roaring.And(s.members, other.members)), nil
	case ok && op == syntax.MINUS:
		return s.subset(roaring.AndNot(s.members, other.members)), nil
	default:
		return nil, nil
	}
}
