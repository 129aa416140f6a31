package jdk

// role is what a field means to this package, whatever a JDK calls it.
type role uint8

const (
	store    role = iota // the array, the tree's root or the wrapped collection
	size                 // the number of elements or characters
	cells                // counters that add to size
	start                // the index at which the contents begin
	end                  // the index at which a ring ends
	first                // the first node
	last                 // the last node
	sentinel             // the empty node of a circular list
	key
	value
	second // the second of two elements that are held in fields
	next
	prev
	after // the next node in a LinkedHashMap's order
	left
	right
	parent
	flag // a string's coder; whether a transfer queue's node holds data
	roleCount
)

// roles gives each role the names that its field has had, separated by spaces.
type roles [roleCount]string

// form is how a collection stores its contents.
type form uint8

const (
	wrapper   form = iota + 1 // in another collection
	keySet                    // as the keys of a map
	inline                    // in up to two fields
	flat                      // at the start of an array
	ring                      // in an array, wrapping around
	probed                    // in an array with gaps; a map alternates keys and values
	byOrdinal                 // in an array, or a set of bits, that runs parallel to an enum's constants
	linked                    // in a chain of nodes
	sparse                    // in a chain of nodes, of which those without a value do not count
	hashed                    // in an array of chains
	ordered                   // hashed, and linked in order
	tree                      // in a binary tree
)

type traits struct {
	kind   Kind
	family Family
	form   form
	weak   bool // of a node: the collector clears its key
}

// spec describes one of the JDK's classes.
type spec struct {
	traits
	fields roles
	null   string // the static field that stands for null, as "class#field"
}

func object(kind Kind, fields roles) spec { return spec{traits: traits{kind: kind}, fields: fields} }

func collection(family Family, form form, fields roles) spec {
	return spec{traits: traits{kind: KindCollection, family: family, form: form}, fields: fields}
}

func weakNode(fields roles) spec {
	return spec{traits: traits{kind: KindPart, weak: true}, fields: fields}
}

func (s spec) nullIs(static string) spec {
	s.null = static
	return s
}

// specOf returns the zero spec for a class that has none. The tables are
// switches so that they cost nothing at start-up.
func specOf(class string) spec {
	for _, table := range [...]func(string) spec{langSpec, sequenceSpec, mapSpec, smallSpec, wrapperSpec, partSpec} {
		if s := table(class); s.kind != KindOther {
			return s
		}
	}
	return spec{}
}

func langSpec(class string) spec {
	switch class {
	case "java.lang.String":
		return object(KindString, roles{value: "value", flag: "coder", start: "offset", size: "count"})
	case "java.lang.AbstractStringBuilder":
		return object(KindBuilder, roles{value: "value", flag: "coder", size: "count"})
	case "java.lang.Boolean", "java.lang.Character", "java.lang.Byte", "java.lang.Short",
		"java.lang.Integer", "java.lang.Long", "java.lang.Float", "java.lang.Double":
		return object(KindBox, roles{value: "value"})
	case "java.lang.Enum":
		return object(KindEnum, roles{value: "name"})
	case "java.lang.Class":
		return object(KindClass, roles{})
	case "java.lang.Thread":
		return object(KindThread, roles{})
	case "java.lang.ClassLoader":
		return object(KindLoader, roles{})
	}
	return spec{}
}

func sequenceSpec(class string) spec {
	switch class {
	case "java.util.ArrayList":
		return collection(List, flat, roles{store: "elementData array", size: "size"})
	case "java.util.Vector":
		return collection(List, flat, roles{store: "elementData", size: "elementCount"})
	case "java.util.Arrays$ArrayList", "java.util.concurrent.CopyOnWriteArrayList", "java.util.ImmutableCollections$ListN":
		return collection(List, flat, roles{store: "a array elements"})
	case "java.util.PriorityQueue", "java.util.concurrent.PriorityBlockingQueue",
		"java.util.concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue":
		return collection(Queue, flat, roles{store: "queue", size: "size"})
	case "java.util.ArrayDeque":
		return collection(Queue, ring, roles{store: "elements", start: "head", end: "tail"})
	case "java.util.concurrent.ArrayBlockingQueue":
		return collection(Queue, ring, roles{store: "items", start: "takeIndex", size: "count"})
	case "java.util.LinkedList":
		return collection(List, linked, roles{first: "first", last: "last", sentinel: "header voidLink", size: "size"})
	case "java.util.concurrent.LinkedBlockingQueue", "java.util.concurrent.LinkedBlockingDeque":
		return collection(Queue, sparse, roles{first: "head first", last: "last", size: "count"})
	case "java.util.concurrent.ConcurrentLinkedQueue", "java.util.concurrent.ConcurrentLinkedDeque",
		"java.util.concurrent.LinkedTransferQueue":
		return collection(Queue, sparse, roles{first: "head"})
	case "java.util.RegularEnumSet", "java.util.JumboEnumSet":
		return collection(Set, byOrdinal, roles{store: "elements", key: "universe"})
	}
	return spec{}
}

func mapSpec(class string) spec {
	switch class {
	case "java.util.HashMap":
		return collection(Map, hashed, roles{store: "table", size: "size", first: "entryForNullKey"}).
			nullIs("java.util.HashMap#NULL_KEY")
	case "java.util.LinkedHashMap":
		return collection(Map, ordered, roles{store: "table", size: "size", first: "head", sentinel: "header"}).
			nullIs("java.util.HashMap#NULL_KEY")
	case "java.util.Hashtable", "java.lang.ThreadLocal$ThreadLocalMap":
		return collection(Map, hashed, roles{store: "table", size: "count size"})
	case "java.util.WeakHashMap":
		return collection(Map, hashed, roles{store: "table elementData", size: "size elementCount"}).
			nullIs("java.util.WeakHashMap#NULL_KEY")
	case "java.util.concurrent.ConcurrentHashMap":
		return collection(Map, hashed, roles{store: "table segments", size: "baseCount", cells: "counterCells"})
	case "java.util.IdentityHashMap":
		return collection(Map, probed, roles{store: "table elementData", size: "size"}).
			nullIs("java.util.IdentityHashMap#NULL_KEY")
	case "java.util.TreeMap":
		return collection(Map, tree, roles{store: "root", size: "size"})
	case "java.util.concurrent.ConcurrentSkipListMap":
		return collection(Map, sparse, roles{first: "head"})
	case "java.util.EnumMap":
		return collection(Map, byOrdinal, roles{store: "vals", key: "keyUniverse", size: "size"}).
			nullIs("java.util.EnumMap#NULL")
	}
	return spec{}
}

func smallSpec(class string) spec {
	const immutable, collections = "java.util.ImmutableCollections", "java.util.Collections"
	switch class {
	case immutable + "$List0", immutable + "$List1", immutable + "$List2", immutable + "$List12":
		return collection(List, inline, roles{value: "e0", second: "e1"}).nullIs(immutable + "#EMPTY")
	case immutable + "$Set0", immutable + "$Set1", immutable + "$Set2", immutable + "$Set12":
		return collection(Set, inline, roles{value: "e0", second: "e1"}).nullIs(immutable + "#EMPTY")
	case immutable + "$SetN":
		return collection(Set, probed, roles{store: "elements", size: "size"})
	case immutable + "$MapN":
		return collection(Map, probed, roles{store: "table", size: "size"})
	case collections + "$EmptyList", collections + "$SingletonList":
		return collection(List, inline, roles{value: "element"})
	case collections + "$EmptySet", collections + "$SingletonSet":
		return collection(Set, inline, roles{value: "element"})
	case collections + "$EmptyMap", collections + "$SingletonMap", immutable + "$Map0", immutable + "$Map1":
		return collection(Map, inline, roles{key: "k k0", value: "v v0"})
	}
	return spec{}
}

// wrapperSpec leaves the family zero where it is that of the wrapped collection.
func wrapperSpec(class string) spec {
	const collections, concurrent = "java.util.Collections$", "java.util.concurrent."
	switch class {
	case "java.util.HashSet", "java.util.TreeSet", collections + "SetFromMap",
		concurrent + "ConcurrentSkipListSet", concurrent + "ConcurrentHashMap$KeySetView":
		return collection(Set, keySet, roles{store: "map m backingMap"})
	case concurrent + "CopyOnWriteArraySet":
		return collection(Set, wrapper, roles{store: "al"})
	case collections + "UnmodifiableCollection", collections + "SynchronizedCollection", collections + "CheckedCollection":
		return collection(0, wrapper, roles{store: "c"})
	case collections + "UnmodifiableMap", collections + "SynchronizedMap", collections + "CheckedMap", "java.util.Properties":
		return collection(0, wrapper, roles{store: "m map"})
	case collections + "AsLIFOQueue", concurrent + "DelayQueue":
		return collection(0, wrapper, roles{store: "q"})
	}
	return spec{}
}

func partSpec(class string) spec {
	const util, concurrent = "java.util.", "java.util.concurrent."
	switch class {
	case util + "HashMap$Node", util + "HashMap$Entry", util + "HashMap$HashMapEntry",
		util + "Hashtable$Entry", util + "Hashtable$HashtableEntry",
		concurrent + "ConcurrentHashMap$Node", concurrent + "ConcurrentHashMap$HashEntry",
		concurrent + "ConcurrentSkipListMap$Node":
		return object(KindPart, roles{key: "key", value: "value val", next: "next"})
	case util + "LinkedHashMap$Entry", util + "LinkedHashMap$LinkedHashMapEntry", util + "LinkedHashMap$LinkedEntry":
		return object(KindPart, roles{key: "key", value: "value", next: "next", after: "after nxt"})
	case util + "WeakHashMap$Entry":
		return weakNode(roles{key: "referent", value: "value", next: "next"})
	case "java.lang.ThreadLocal$ThreadLocalMap$Entry":
		return weakNode(roles{key: "referent", value: "value"})
	case concurrent + "ConcurrentHashMap$TreeBin", concurrent + "ConcurrentSkipListMap$Index":
		return object(KindPart, roles{first: "first node"})
	case concurrent + "ConcurrentHashMap$ForwardingNode", concurrent + "ConcurrentHashMap$Segment":
		return object(KindPart, roles{store: "nextTable table", size: "count"})
	case concurrent + "ConcurrentHashMap$ReservationNode":
		return object(KindPart, roles{})
	case util + "TreeMap$Entry", util + "TreeMap$TreeMapEntry", util + "TreeMap$Node":
		return object(KindPart, roles{key: "key", value: "value", left: "left", right: "right", parent: "parent"})
	case util + "LinkedList$Node", util + "LinkedList$Entry", util + "LinkedList$Link",
		concurrent + "LinkedBlockingQueue$Node", concurrent + "LinkedBlockingDeque$Node",
		concurrent + "ConcurrentLinkedQueue$Node", concurrent + "ConcurrentLinkedDeque$Node",
		concurrent + "LinkedTransferQueue$Node", concurrent + "LinkedTransferQueue$DualNode":
		return object(KindPart, roles{value: "item element data", next: "next", prev: "prev previous", flag: "isData"})
	}
	return spec{}
}
