// Package script lets users ask their own questions in Starlark: as expressions
// over the objects of a class or the rows of a result, and as whole scripts.
//
// Nothing here lets Starlark reach a file, the network or the clock.
// docs/scripting.md describes the object model.
package script
