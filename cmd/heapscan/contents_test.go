package main

import "github.com/heapscan/heapscan/sagen"

func init() {
	heaps["cart"] = cartHeap
	heaps["busy"] = busyHeap
	heaps["monday"] = func(b *sagen.Builder) { sessionsHeap(b, 1, "shop.Login$$Lambda$7/0x1000", "shop.Banner") }
	heaps["friday"] = func(b *sagen.Builder) { sessionsHeap(b, 4, "shop.Login$$Lambda$9/0x2000", "shop.Coupon") }
}

// cartHeap has a cart at 0x900000, its map at 0x901000, its photo at 0x902000 and its note at 0x903000.
func cartHeap(b *sagen.Builder) {
	entity := b.Class("shop.Entity", "long id").Static("int created", 2)
	cart := b.Class("shop.Cart", "int id", "items", "photo", "note", "coupons", "weights").Extends(entity)
	items := b.Map("tea", b.Box(1000), "milk", b.Box(2000), "rice", nil).At(0x901000)
	photo := b.NewArray("byte", 40).SetAt(1, 'P').At(0x902000)
	note := b.String("ring\x1b[2J twice\nthen wait").At(0x903000)
	o := cart.New("id", 7, "items", items, "photo", photo, "note", note, "coupons", b.List(), "weights", b.Array("double", 1.5, 2.0)).At(0x900000)
	cart.Static("ALL", b.List("tea", o))
	b.Root(b.Weak(o))
	b.Thread("main").Frame("shop.Main", "pay", 12, o)
}

func busyHeap(b *sagen.Builder) {
	for _, name := range []string{"exec-1", "exec-2"} {
		b.Thread(name).Frame("java.lang.Object", "wait", -1).Frame("shop.Pool", "take", 40, b.NewArray("byte", 100_000))
	}
	deep := b.Thread("importer").Frame("java.lang.OutOfMemoryError", "<init>", 48)
	for range 20 {
		deep.Frame("shop.Parser", "descend", 9)
	}
	deep.Frame("shop.Importer", "run", 30, b.List(b.NewArray("long", 1000)), "small")
}

func sessionsHeap(b *sagen.Builder, sessions int, others ...string) {
	session := b.Class("shop.Session", "long id")
	for range sessions {
		b.Root(session.New())
	}
	for _, class := range others {
		b.Class(class).New()
	}
}
