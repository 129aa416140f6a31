package hprof

import (
	"slices"
	"strconv"

	"github.com/heapscan/heapscan/heap"
)

// release is a JDK's feature release, as far as its classes tell: the oldest
// that has all the features seen.
type release int

const (
	firstWithStaticsInHeap release = 7
	firstWithHoleFill      release = 15
	newest                 release = 1 << 20
)

// landmarks are fields that each first appear in some release, the newest first.
var landmarks = []struct {
	since        release
	class, field string
}{
	{25, heap.ClassClass, "protectionDomain"},
	{24, heap.ClassClass, "signers"},
	{19, "java.lang.Thread", "holder"},
	{15, heap.ClassClass, "classData"},
	{9, heap.ClassClass, "module"},
	{8, "java.lang.Thread", "threadLocalRandomSeed"},
	{7, heap.ClassClass, "classValueMap"},
	{5, heap.ClassClass, "classRedefinedCount"},
}

// findRelease returns zero for a heap that is not a JDK's.
func (c *cataloger) findRelease() release {
	for _, mark := range landmarks {
		if id := c.bootClass(mark.class); id != heap.NoClass && fieldIndex(&c.classes[id], mark.field) >= 0 {
			return mark.since
		}
	}
	return 0
}

// jdkVersion returns the JDK's feature release where the classes state it. The full
// version is in strings, which take an index to find.
func (c *cataloger) jdkVersion() string {
	const majorOfRelease0 = 44
	if major := c.static("jdk.internal.misc.VM", "classFileMajorVersion").Int(); major > majorOfRelease0 {
		return strconv.FormatInt(major-majorOfRelease0, 10)
	}
	if c.release == 8 { // the next landmark is 9
		return "8"
	}
	return ""
}

func fieldIndex(class *heap.Class, name string) int {
	return slices.IndexFunc(class.Fields, func(f heap.Field) bool { return f.Name == name })
}

// word stands for a field as wide as a native pointer.
const word heap.Type = 1

// quirk is what a dump does not show of a JDK class, in the releases from since to until.
type quirk struct {
	since, until  release
	with, without string      // if set, it holds only where the class has that field, or lacks it
	injected      []heap.Type // the VM's own fields: see the INJECTED_FIELDS macros of javaClasses.hpp
	contended     bool        // the class is @Contended
	group         []string    // these fields are, where the class has them
	refsFirst     bool        // see [shape]
}

func (q *quirk) holds(class *heap.Class, jdk release) bool {
	return q.since <= jdk && jdk <= q.until &&
		(q.with == "" || fieldIndex(class, q.with) >= 0) && fieldIndex(class, q.without) < 0
}

// quirksOf returns the quirks of a boot class.
func quirksOf(name string) []quirk {
	const ref, i32 = heap.Ref, heap.Int
	inject := func(since, until release, types ...heap.Type) quirk {
		return quirk{since: since, until: until, injected: types}
	}
	pad := func(since, until release, fields ...string) quirk {
		return quirk{since: since, until: until, contended: len(fields) == 0, group: fields}
	}
	fixedOrder := quirk{since: 5, until: 14, refsFirst: true}

	switch name {
	case heap.ClassClass:
		return []quirk{
			fixedOrder,
			inject(5, 7, ref, ref, ref), // the oldest have two
			inject(7, 7, i32, i32),
			inject(8, newest, word, word, i32, i32, ref), // the last is init_lock in 8, and then source_file
			inject(8, 23, ref),                           // signers
			inject(8, 24, ref),                           // protection_domain
			inject(19, newest, ref),                      // init_lock
		}
	case "java.lang.ClassLoader":
		return []quirk{fixedOrder, inject(8, newest, word)}
	case "java.lang.String":
		return []quirk{fixedOrder, inject(15, newest, heap.Byte)}
	case "java.lang.ref.Reference", "java.lang.ref.SoftReference", "java.lang.Throwable",
		"java.lang.StackTraceElement", "java.lang.AssertionStatusDirectives":
		return []quirk{fixedOrder}
	case "java.lang.Module":
		return []quirk{inject(9, newest, word)}
	case "java.lang.InternalError":
		return []quirk{inject(15, newest, heap.Boolean)}
	case "java.lang.StackFrameInfo":
		return []quirk{inject(9, newest, heap.Short)}
	case "java.lang.invoke.MemberName":
		return []quirk{inject(8, newest, word), inject(8, 8, word, ref)}
	case "java.lang.invoke.ResolvedMethodName":
		return []quirk{inject(9, newest, word), {since: 9, until: newest, without: "vmholder", injected: []heap.Type{ref}}}
	case "java.lang.invoke.MethodHandleNatives$CallSiteContext":
		return []quirk{inject(9, newest, word), inject(15, newest, heap.Long)}
	case "java.lang.invoke.CallSite":
		return []quirk{{since: 9, until: newest, without: "context", injected: []heap.Type{word, heap.Long}}}
	case "java.lang.Thread":
		return []quirk{
			pad(8, 18, "threadLocalRandomSeed", "threadLocalRandomProbe", "threadLocalRandomSecondarySeed"),
			inject(19, newest, word, i32, heap.Boolean, heap.Short),
		}
	case "java.lang.VirtualThread":
		return []quirk{inject(24, newest, word)}
	case stackChunkClass:
		return []quirk{inject(19, newest, ref, heap.Byte, word, i32), inject(24, newest, heap.Byte)}
	case "java.util.concurrent.atomic.Striped64$Cell", "java.util.concurrent.ConcurrentHashMap$CounterCell",
		"java.util.concurrent.Exchanger$Slot":
		return []quirk{pad(8, newest)}
	case "java.util.concurrent.Exchanger$Node":
		return []quirk{pad(8, 23)}
	case "java.util.concurrent.SubmissionPublisher$BufferedSubscription":
		return []quirk{pad(9, newest), pad(9, newest, "demand", "waiting")}
	case "java.util.concurrent.ForkJoinPool":
		return []quirk{pad(8, 8), pad(9, newest, "ctl"), pad(19, newest, "parallelism")}
	case "java.util.concurrent.ForkJoinPool$WorkQueue":
		return []quirk{
			pad(8, 14), pad(15, newest, "top", "source", "nsteals"),
			pad(19, newest, "access", "phase"),
			{since: 19, until: newest, with: "parking", group: []string{"stackPred", "parking"}},
		}
	default:
		return nil
	}
}

const stackChunkClass = "jdk.internal.vm.StackChunk"

// shapeOf returns the fields that a class adds to its instances in the given JDK.
func shapeOf(class *heap.Class, jdk release, wordType heap.Type) shape {
	var s shape
	var group []string
	if class.Loader == 0 {
		for _, q := range quirksOf(class.Name) {
			if !q.holds(class, jdk) {
				continue
			}
			s.contended, s.refsFirst = s.contended || q.contended, s.refsFirst || q.refsFirst
			group = append(group, q.group...)
			for _, t := range q.injected {
				if t == word {
					t = wordType
				}
				s.plain.add(t)
			}
		}
	}
	for _, field := range class.Fields {
		if slices.Contains(group, field.Name) {
			s.group.add(field.Type)
		} else {
			s.plain.add(field.Type)
		}
	}
	return s
}
