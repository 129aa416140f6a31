package hotspot

import (
	"context"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/core"
)

// Running is a JVM on this machine that [Open] will be able to read once it is stopped.
type Running struct {
	live         *core.Live
	collectingAt core.Addr
}

// Recognize checks, without stopping a process, that it is a HotSpot JVM with a
// collector that can be read. It reads only what does not change while that runs.
func Recognize(live *core.Live) (*Running, error) {
	v, err := findVM(&core.Cache{Memory: live})
	if err != nil {
		return nil, err
	}
	r := v.reader()
	universe := r.static("Universe::_collectedHeap")
	if universe == 0 {
		r.failf("the JVM is still starting")
	}
	findCollector(r, readFlags(r), universe)
	return &Running{live, universe + r.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")}, r.err
}

// Collecting reports, with one system call, whether the JVM is in a collection's pause.
func (j *Running) Collecting() (bool, error) {
	flag, err := core.Read(j.live, j.collectingAt, 1)
	return err == nil && flag[0] != 0, err
}

// CaptureSize estimates the bytes of a capture while the JVM runs.
func (j *Running) CaptureSize(ctx context.Context) (size int64, err error) {
	var ranges []core.Range
	cache := &core.Cache{Memory: j.live}
	s, err := Open(ctx, cache, Options{})
	if err == nil {
		ranges, err = s.CaptureRanges(j.live, cache.Touched())
	} else { // its structures changed under the reader
		ranges, err = written(j.live, core.Range{})
	}
	for _, r := range ranges {
		size += r.Len()
	}
	return size, err
}

// captureGap is the longest gap that a capture stores, rather than begin a new segment.
const captureGap = 64 << 10

// CaptureRanges returns the memory that a core needs to give every answer with no
// other file. The source is open on the process, and has read the pages in touched.
//
// That is the used heap; all else that the process has written, which holds the
// VM's metadata, compiled code and the stacks; and the data of those files in
// which the source found something, which are libjvm.so and the class archives.
func (s *Source) CaptureRanges(live *core.Live, touched []core.Range) ([]core.Range, error) {
	r := s.vm.reader()
	region := r.static("Universe::_collectedHeap") + r.offset("CollectedHeap::_reserved")
	reserved := core.Range{Start: r.field(region, "MemRegion::_start")}
	reserved.End = reserved.Start + r.field(region, "MemRegion::_word_size")*wordSize
	spans, err := s.Spans()
	if r.fail(err); r.err != nil {
		return nil, fmt.Errorf("read the bounds of the heap: %w", r.err)
	}
	wanted, err := written(live, reserved.Pages())
	if err != nil {
		return nil, err
	}
	wanted = slices.Concat(wanted, touched, fileData(live.Regions(), touched))
	for _, span := range spans {
		objects := core.Range{Start: core.Addr(span.Start), End: core.Addr(span.End)}
		wanted = append(wanted, objects.Pages())
		if spanKind(span.Kind)&marked != 0 { // a page of marks that was never written is needed too
			wanted = append(wanted, s.marks().wordsFor(objects).Pages())
		}
	}
	var ranges []core.Range
	for _, r := range core.Union(wanted, captureGap) {
		ranges = append(ranges, live.Process().HeldWithin(r)...)
	}
	return ranges, nil
}

// written returns the private memory outside the heap that the process has written.
func written(live *core.Live, heap core.Range) ([]core.Range, error) {
	var private []core.Range
	for _, region := range live.Regions() {
		if !region.Shared {
			private = append(private, region.Without(heap)...)
		}
	}
	return live.Written(private)
}

// fileData returns the private mappings of each file in which something was
// read. It leaves out machine code, unless data that was read shares its mapping.
func fileData(regions []core.Region, touched []core.Range) (ranges []core.Range) {
	read := &core.Process{Held: touched}
	isRead := func(region core.Region) bool { return len(read.HeldWithin(region.Range)) > 0 }
	needed := map[string]bool{}
	for _, region := range regions {
		if region.Path != "" && isRead(region) {
			needed[region.Path] = true
		}
	}
	for _, region := range regions {
		if needed[region.Path] && !region.Shared && (!region.Executable || isRead(region)) {
			ranges = append(ranges, region.Range)
		}
	}
	return ranges
}
