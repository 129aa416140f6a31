package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/analysis"
)

// column is a column of text or CSV.
type column struct {
	name   string
	holds  reflect.Type
	member bool // the name is the heap's or the user's, and keeps its spelling
	// cell returns the column's value in a row, and false if the row has none.
	cell func(row reflect.Value) (reflect.Value, bool)
}

// layout is the columns of a table.
type layout struct {
	columns []column
	// stray returns the name of a member that a row has and the columns lack.
	// It is nil unless some columns came from the members of the first rows.
	stray func(row reflect.Value) (string, bool)
}

// layoutOf chooses the columns for rows like these. names is [Options.Columns].
func layoutOf(rows reflect.Value, names []string, format Format) layout {
	var l layout
	t := rows.Type().Elem()
	if t == fieldsType {
		l.spread(rows, "", func(row reflect.Value) reflect.Value { return row })
		return l
	}
	if names == nil {
		names = usedKeys(rows, format)
	}
	for _, name := range names {
		name, member, inFields := strings.Cut(name, ".")
		key, ok := FindKey(t, name)
		fields := func(row reflect.Value) reflect.Value { return row.FieldByIndex(key.index) }
		switch {
		case !ok:
			panic(fmt.Sprintf("render: %v has no key %q", t, name))
		case member == "*":
			l.spread(rows, name+".", fields)
		case inFields:
			l.addMember(name+".", member, fields)
		default:
			l.columns = append(l.columns, column{name: name, holds: key.Type, cell: key.Of})
		}
	}
	return l
}

// usedKeys leaves out the optional keys that no row has. In text it moves the
// class, whose width varies the most, behind the numbers that come before other text.
func usedKeys(rows reflect.Value, format Format) (names []string) {
	afterNumbers, pastText := 0, false
	for _, key := range Keys(rows.Type().Elem()) {
		used := !key.optional()
		for i := 0; i < rows.Len() && !used; i++ {
			_, used = key.Of(rows.Index(i))
		}
		if used && (format != Text || !key.notInText) {
			pastText = pastText || key.Type.Kind() == reflect.String && key.Name != "class"
			if names = append(names, key.Name); !pastText && isNumber(reflect.Zero(pointee(key.Type))) {
				afterNumbers = len(names)
			}
		}
	}
	if class := slices.Index(names[:afterNumbers], "class"); format == Text && class >= 0 {
		names = slices.Insert(slices.Delete(names, class, class+1), afterNumbers-1, "class")
	}
	return names
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// addMember adds a column for one member of the rows' fields. If its name is taken, it gets the prefix.
func (l *layout) addMember(prefix, name string, fields func(row reflect.Value) reflect.Value) {
	title, usual := name, 0
	if slices.ContainsFunc(l.columns, func(c column) bool { return c.name == name }) {
		title = prefix + name
	}
	cell := func(row reflect.Value) (reflect.Value, bool) {
		members := membersOf(fields(row))
		if usual >= len(members) || members[usual].Name != name {
			i := slices.IndexFunc(members, func(f analysis.Field) bool { return f.Name == name })
			if i < 0 {
				return reflect.Value{}, false
			}
			usual = i
		}
		return reflect.ValueOf(&members[usual].Value).Elem(), true
	}
	l.columns = append(l.columns, column{name: title, holds: valueType, member: true, cell: cell})
}

// spread adds a column for each member that the fields of some row have.
func (l *layout) spread(rows reflect.Value, prefix string, fields func(row reflect.Value) reflect.Value) {
	seen := map[string]bool{}
	for i := range rows.Len() {
		for _, member := range membersOf(fields(rows.Index(i))) {
			if !seen[member.Name] {
				seen[member.Name] = true
				l.addMember(prefix, member.Name, fields)
			}
		}
	}
	l.stray = func(row reflect.Value) (string, bool) {
		for _, member := range membersOf(fields(row)) {
			if !seen[member.Name] {
				return member.Name, true
			}
		}
		return "", false
	}
}

// firstStray returns a member of some row that has no column.
func (l *layout) firstStray(rows reflect.Value) (string, bool) {
	for i := 0; l.stray != nil && i < rows.Len(); i++ {
		if name, ok := l.stray(rows.Index(i)); ok {
			return name, true
		}
	}
	return "", false
}
