package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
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
		name, spread := strings.CutSuffix(name, Members)
		key, ok := FindKey(t, name)
		switch {
		case !ok:
			panic(fmt.Sprintf("render: %v has no key %q", t, name))
		case spread:
			l.spread(rows, name+".", func(row reflect.Value) reflect.Value { return row.FieldByIndex(key.index) })
		default:
			l.columns = append(l.columns, column{name: name, holds: key.Type, cell: key.Of})
		}
	}
	return l
}

// usedKeys leaves out the optional keys that no row has. In text it moves the
// class, whose width varies the most, behind the numbers.
func usedKeys(rows reflect.Value, format Format) (names []string) {
	afterNumbers := 0
	for _, key := range Keys(rows.Type().Elem()) {
		used := !key.optional()
		for i := 0; i < rows.Len() && !used; i++ {
			_, used = key.Of(rows.Index(i))
		}
		if used && (format != Text || !key.notInText) {
			if names = append(names, key.Name); isNumber(reflect.Zero(pointee(key.Type))) {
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

// spread adds a column for each member that the fields of some row have. One
// whose name is taken gets the prefix.
func (l *layout) spread(rows reflect.Value, prefix string, fields func(row reflect.Value) reflect.Value) {
	seen := map[string]bool{}
	for i := range rows.Len() {
		for position, member := range membersOf(fields(rows.Index(i))) {
			if seen[member.Name] {
				continue
			}
			seen[member.Name] = true
			title := member.Name
			if slices.ContainsFunc(l.columns, func(c column) bool { return c.name == title }) {
				title = prefix + title
			}
			l.columns = append(l.columns, column{name: title, holds: valueType, member: true, cell: func(row reflect.Value) (reflect.Value, bool) {
				return findMember(membersOf(fields(row)), member.Name, position)
			}})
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
