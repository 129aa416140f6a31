package script

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

func (*objectSet) AttrNames() []string { return []string{"group_by", "largest", "where"} }

func (s *objectSet) Attr(name string) (starlark.Value, error) {
	switch name {
	case "group_by":
		return function(name, s.groupBy), nil
	case "largest":
		return function(name, s.largest), nil
	case "where":
		return function(name, s.where), nil
	default:
		return nil, nil
	}
}

func (s *objectSet) compiler() *Compiler {
	return &Compiler{model: s.model, subject: s.subject, classes: s.classes}
}

// evaluate computes an expression for each member in parallel, and passes on
// the results in order, but for those of the objects that it skips.
func evaluate[T any](s *objectSet, task string, expr analysis.Expr[T], take func(heap.Node, T) error) error {
	type result struct {
		node  heap.Node
		value T
	}
	return index.Each(s.model.ctx, task, s.members,
		func(results *[]result, nodes []heap.Node) error {
			*results = (*results)[:0]
			for _, n := range nodes {
				if value, err := expr(n, s.model.objects.Object(n)); err == nil {
					*results = append(*results, result{n, value})
				} else if !errors.Is(err, analysis.ErrSkip) {
					return err
				}
			}
			return nil
		},
		func(results *[]result) error {
			for _, r := range *results {
				if err := take(r.node, r.value); err != nil {
					return err
				}
			}
			return nil
		})
}

func (s *objectSet) size() (total heap.Bytes, err error) {
	err = evaluate(s, "measuring",
		func(_ heap.Node, o heap.Object) (heap.Bytes, error) { return o.Size, nil },
		func(_ heap.Node, size heap.Bytes) error { total += size; return nil })
	return total, err
}

// where takes an expression, as --where does.
func (s *objectSet) where(call arguments) (starlark.Value, error) {
	var source string
	if err := call.unpack("expression", &source); err != nil {
		return nil, err
	}
	filter, err := s.compiler().Where(source)
	if err != nil {
		return nil, err
	}
	kept := roaring.New()
	err = evaluate(s, "filtering", filter, func(n heap.Node, holds bool) error {
		if holds {
			kept.Add(uint32(n))
		}
		return nil
	})
	return s.subset(kept), err
}

// groupBy returns a dict from each value of an expression to the set of its objects.
func (s *objectSet) groupBy(call arguments) (starlark.Value, error) {
	p, err := s.compileArgument(call)
	if err != nil {
		return nil, err
	}
	groups := new(starlark.Dict)
	return groups, evaluate(s, "grouping", p.eval, func(n heap.Node, key starlark.Value) error {
		group, found, err := groups.Get(key)
		if !found && err == nil {
			group = s.subset(roaring.New())
			err = groups.SetKey(key, group)
		}
		if err == nil {
			group.(*objectSet).members.Add(uint32(n))
		}
		return err
	})
}

func (s *objectSet) compileArgument(call arguments, more ...any) (*program, error) {
	var source string
	if err := call.unpack(append([]any{"expression", &source}, more...)...); err != nil {
		return nil, err
	}
	return s.compiler().compile(source)
}

// largest returns a list of the objects for which an expression is greatest, greatest first.
func (s *objectSet) largest(call arguments) (starlark.Value, error) {
	limit := 10
	p, err := s.compileArgument(call, "limit?", &limit)
	if err != nil {
		return nil, err
	}
	type ranked struct {
		node heap.Node
		key  float64
	}
	var best []ranked
	floor := math.Inf(-1)
	trim := func() {
		slices.SortStableFunc(best, func(a, b ranked) int { return cmp.Compare(b.key, a.key) })
		if len(best) > limit {
			best, floor = best[:max(0, limit)], best[max(0, limit)].key
		}
	}
	err = evaluate(s, "ranking", p.eval, func(n heap.Node, value starlark.Value) error {
		key, isNumber := starlark.AsFloat(value)
		if !isNumber && value != starlark.None {
			return p.errorf("got %s, want a number", value.Type())
		}
		if isNumber && key > floor {
			if best = append(best, ranked{n, key}); len(best)/2 > limit {
				trim()
			}
		}
		return nil
	})
	trim()
	list := make([]starlark.Value, len(best))
	for i, r := range best {
		list[i] = s.model.node(r.node)
	}
	return starlark.NewList(list), err
}
