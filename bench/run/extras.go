package main

import "cmp"

// extras have no targets, and run only when asked for.
var extras = []group{
	{"peers", []string{medium, mediumCore}, (*bench).slowPeers},
	{"shapes", []string{lru, list, islands, virtual, blobs}, (*bench).shapes},
	{"formats", []string{largeCore}, (*bench).formats},
	{"classes", nil, (*bench).manyClasses},
	{"huge", []string{huge}, (*bench).hugeDump},
	{"cold", nil, (*bench).coldCache},
}

// shapes times heaps that are hard for graph algorithms.
func (b *bench) shapes() {
	const threads = "threads FILE"
	for _, input := range []string{blobs, lru, list, islands, virtual} {
		b.printCosts(leaks, input)
	}
	b.printTime(code(threads)+", indexed", virtual, b.again(threads, virtual), b.read, noLimit)
}

// formats times the passes over a core that the targets time on a dump.
func (b *bench) formats() {
	indexed := b.prepare(buildGraph, largeCore)
	for _, args := range []string{needles, where, waste, linePaths} {
		b.printTime(code(args)+", indexed", largeCore, indexed(args), b.read, noLimit)
	}
}

func (b *bench) manyClasses() {
	const input = "classes.hprof"
	err := b.once(nil, b.heapscan("generate --classes 100000 --size 360MB --force -o FILE", input)...).err
	b.printCosts(histogram, input)
	b.printCosts(leaks, input)
	s := b.again(histogram, input)
	s.err = cmp.Or(err, s.err)
	b.printTime(code(histogram)+", indexed", input, s, b.read, noLimit)
}

func (b *bench) hugeDump() {
	for _, args := range []string{histogram, buildIndex, leaks} {
		b.printCosts(args, huge)
	}
	b.printTime(code(needles)+", indexed", huge, b.again(needles, huge), b.read, noLimit)
}

// coldCache times commands whose input has to come from the disk.
func (b *bench) coldCache() {
	path := b.input(large)
	evict := func() error {
		return cmp.Or(b.dropIndex(), b.once(nil, "dd", "if="+path, "iflag=nocache", "count=0").err)
	}
	read := reference{"cold read", b.median(evict, "dd", "bs=128k", "if="+path, "of=/dev/null")}
	b.printTime("`dd` to `/dev/null`", large, read.sample, b.read, noLimit)
	for _, args := range []string{histogram, leaks} {
		b.printTime(code(args)+", from nothing", large, b.median(evict, b.heapscan(args, large)...), read, noLimit)
	}
}

// printCosts prints the time of a command that starts with no index, with its peak memory.
func (b *bench) printCosts(args, input string) {
	s := b.fresh(args, input)
	measured := duration(s.seconds) + ", " + size(s.peak)
	b.print(row{code(args) + ", from nothing", input, measured, s.seconds / b.read.seconds, b.read.name, noLimit, s.err})
}
