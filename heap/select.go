package heap

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 5
	// maxComparedName keeps the search for near names quick: its cost is quadratic in their length.
	maxComparedName = 200
)

// NoClassError says that a name selects no class, or is a simple name that
// several classes have.
type NoClassError struct {
	Name      string
	Ambiguous bool
	Near      []string // the names that may have been meant
}

// Error implements the error interface.
func (e *NoClassError) Error() string {
	switch near := strings.Join(e.Near, ", "); {
	case e.Ambiguous:
		return fmt.Sprintf("%q is ambiguous: it could be %s", e.Name, near)
	case near != "":
		return fmt.Sprintf("no class %q in the snapshot; did you mean %s?", e.Name, near)
	default:
		return fmt.Sprintf("no class %q in the snapshot", e.Name)
	}
}

// Select returns the classes that a user means by name, which is one of:
//   - a full name in any of the JVM's spellings, for the classes of that name in every loader;
//   - a glob, in which * stands for any text and ? for any one character;
//   - a name without its package or its outer class, if only one class has it;
//   - the address of a class object.
//
// Otherwise the error is a [*NoClassError].
func (c *Catalog) Select(name string) ([]ClassID, error) {
	if addr, err := ParseAddr(name); err == nil && c.ClassAt(addr) != NoClass {
		return []ClassID{c.ClassAt(addr)}, nil
	}
	java := JavaName(name)
	if strings.ContainsAny(java, "*?") {
		if ids := c.matching(glob(java)); len(ids) > 0 {
			return ids, nil
		}
		return nil, &NoClassError{Name: name}
	}
	if ids := c.matching(func(class *Class) bool { return class.Name == java }); len(ids) > 0 {
		return ids, nil
	}
	dotted := func(name string) string { return "." + strings.ReplaceAll(name, "$", ".") }
	tail := dotted(java)
	for _, matches := range []func(*Class) bool{
		func(class *Class) bool { return class.SimpleName() == java },
		func(class *Class) bool { return strings.HasSuffix(dotted(class.Name), tail) },
	} {
		ids := c.matching(matches)
		if names := c.distinctNames(ids); len(names) > 1 {
			return nil, &NoClassError{Name: name, Ambiguous: true, Near: names[:min(len(names), maxSuggestions)]}
		} else if len(names) == 1 {
			return ids, nil
		}
	}
	return nil, &NoClassError{Name: name, Near: c.near(java)}
}

// SelectSet is [Catalog.Select] as a set, with the subtypes unless exact is set.
func (c *Catalog) SelectSet(name string, exact bool) (ClassSet, error) {
	ids, err := c.Select(name)
	switch {
	case err != nil:
		return nil, err
	case exact:
		return c.Exactly(ids...), nil
	default:
		return c.Subtypes(ids...), nil
	}
}

func (c *Catalog) matching(matches func(*Class) bool) (ids []ClassID) {
	for id := range c.Classes {
		if matches(&c.Classes[id]) {
			ids = append(ids, ClassID(id))
		}
	}
	return ids
}

// glob matches with [path.Match], for which brackets and the slash of a hidden class must be ordinary.
func glob(pattern string) func(*Class) bool {
	pattern = strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00").Replace(pattern)
	return func(class *Class) bool {
		matched, _ := path.Match(pattern, strings.ReplaceAll(class.Name, "/", "\x00")) // the escapes leave no bad pattern
		return matched
	}
}

func (c *Catalog) distinctNames(ids []ClassID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = c.Classes[id].Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// near returns the class names that are a few slips away from name, the nearest first.
func (c *Catalog) near(name string) []string {
	innermost := func(name string) string {
		name = name[strings.LastIndexAny(name, ".$")+1:]
		return strings.ToLower(name[:min(len(name), maxComparedName)])
	}
	wanted := innermost(name)
	slips := 1 + len(wanted)/4
	distance := map[string]int{}
	names := c.distinctNames(c.matching(func(class *Class) bool {
		own := innermost(class.Name)
		if max(len(own)-len(wanted), len(wanted)-len(own)) > slips {
			return false
		}
		distance[class.Name] = levenshtein.ComputeDistance(own, wanted)
		return distance[class.Name] <= slips
	}))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Or(distance[a]-distance[b], len(a)-len(b)) })
	return names[:min(len(names), maxSuggestions)]
}
