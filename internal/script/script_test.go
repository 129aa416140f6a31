package script_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func open(t *testing.T, b *sagen.Builder) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), b.File(t), snapshot.Options{IndexDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	return snap
}

// shop has orders 1 to 3, of which 3 is a rush order with no customer, and order 4, which is garbage.
// Orders 1 and 2 share their customer, of 16 bytes.
func shop(t *testing.T) *snapshot.Snapshot {
	t.Helper()
	b := sagen.NewBuilder()
	order := b.Class("shop.Order", "int id", "int size", "float rate", "note", "customer", "lines", "tags", "this$0")
	rush := b.Class("shop.RushOrder", "long deadline").Extends(order)
	ann := b.Class("shop.Customer", "name").New("name", "Ann")
	var squares []any
	for i := range 1000 {
		squares = append(squares, b.Box(i), b.Box(i*i))
	}
	b.Class("shop.Shop").Static("SQUARES", b.Map(squares...)).Static("int open", 1).Static("ORDERS", b.List(
		order.New("id", 1, "size", 7, "rate", float32(0.1), "note", "first", "customer", ann, "lines", b.Array("int", 5, 6, 7), "tags", b.Map("channel", "web")),
		order.New("id", 2, "note", b.Box(42), "customer", ann, "lines", b.List("a", "b"), "this$0", "outer"),
		rush.New("id", 3, "deadline", int64(1)<<40)))
	order.New("id", 4)
	return open(t, b)
}

func where(ctx context.Context, snap *snapshot.Snapshot, class, source string) (ids string, err error) {
	options := analysis.InstancesOptions{Selection: analysis.Selection{Class: class}, Fields: true}
	compiler, err := script.NewCompiler(ctx, snap, options.Selection)
	if err != nil {
		return "", err
	}
	compiler.MaxSteps = 100_000
	if options.Where, err = compiler.Where(source); err != nil {
		return "", err
	}
	table, err := analysis.InstancesTable(ctx, snap, options)
	for _, row := range table.Rows {
		ids += fmt.Sprint(row.Fields[0].Value)
	}
	return ids, err
}

func TestWhere(t *testing.T) {
	snap := shop(t)
	for source, want := range map[string]string{
		`id > 1 and not id == 3`:                                "24",
		`customer.name.startswith("A")`:                         "12", // a null on the way skips
		`not customer.name.startswith("A")`:                     "",
		`customer == None`:                                      "34",
		`deadline >= 1 << 40`:                                   "3", // a field of a subclass
		`rate == 0.1`:                                           "1",
		`note == 42 or note == "first"`:                         "12",
		`len(lines) == 3 and lines[-1] == 7`:                    "1",
		`"b" in lines and lines[:1] == ["a"]`:                   "2",
		`sum([n for n in lines if id == 1]) == 18`:              "1",
		`tags["channel"] == "web"`:                              "1",
		`tags.get("none", id) == 1`:                             "1",
		`self["this$0"] == "outer"`:                             "2",
		`size == 7 and size() == 48`:                            "1",
		`class_name(note) == "java.lang.Integer"`:               "2",
		`size(customer.name) == 24`:                             "12",
		`is_a(self, "RushOrder")`:                               "3",
		`reachability() == "none"`:                              "4",
		`id == 3 and retained() == size()`:                      "3",
		`matches(customer.name, "^An+$")`:                       "12",
		`id == statics("Shop").open`:                            "1",
		"id == 1 or\r\n  id == 2 # and a comment":               "12",
		`"é" != note and [id for id in [9]] == [9] and id == 1`: "1",
	} {
		got, err := where(t.Context(), snap, "shop.Order", source)
		if got != want || err != nil {
			t.Errorf("%s selects %q, want %q; error %v", source, got, want, err)
		}
	}
}

func TestSelfReadsAsItsValue(t *testing.T) {
	snap := shop(t)
	for _, source := range []string{`self == "Ann"`, `self.startswith("An") and size() == 24 and len(self) == 3`} {
		if got, err := where(t.Context(), snap, "java.lang.String", source); got != "Ann" {
			t.Errorf("%s selects %q, %v", source, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	snap := shop(t)
	for source, want := range map[string]string{
		`idd > 1`:             "no field idd; it has id, size, rate, note, customer, lines, tags, this$0, deadline",
		`size(customer.nam)`:  "shop.Customer has no field nam; it has name",
		`id > "1"`:            "int > string not implemented (at 0x",
		`id > 1 && id < 3`:    "for && write and",
		`customer != null`:    "for null write None",
		`open("/etc/passwd")`: "there is no function open",
		`id) + (id`:           "not an expression",
		`max(range(1 << 40))`: "more than 100000 steps",
		`[1 for a in range(999) for b in range(999) if False]`: "more than 100000 steps",
	} {
		_, err := where(t.Context(), snap, "shop.Order", source)
		if _, ok := errors.AsType[*script.ExpressionError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}
}

// The interpreter alone decides a filter that is wrapped in bool().
func TestShortcutAgreesWithTheInterpreter(t *testing.T) {
	b := sagen.NewBuilder()
	base := b.Class("N", "int id", "long l", "double d", "float f", "boolean z", "char c", "box")
	sub := b.Class("Sub", "byte b").Extends(base)
	for i, d := range []float64{0, -1.5, 2, math.NaN(), math.Inf(1), 1 << 53} {
		base.New("id", i, "l", int64(i-2)<<52+1, "d", d, "f", float32(0.1), "z", i%2 == 0, "box", b.Box(i))
	}
	sub.New("id", 6, "b", int8(-1))
	snap := open(t, b)
	operand := rapid.SampledFrom(strings.Fields("id l d f z c box b 0 -1 2 -1.5 0.1 9007199254740993 9007199254740992.0 True"))
	var condition func(t *rapid.T, depth int) string
	condition = func(t *rapid.T, depth int) string {
		switch form := rapid.IntRange(0, depth+1).Draw(t, "form"); form {
		case 0:
			return operand.Draw(t, "x") + rapid.SampledFrom([]string{"<", "<=", "==", "!=", ">", ">="}).Draw(t, "op") + operand.Draw(t, "y")
		case 1:
			return operand.Draw(t, "x")
		default:
			join := rapid.SampledFrom([]string{" and ", " or ", " and not ", " or not "}).Draw(t, "join")
			return "(" + condition(t, depth-1) + join + condition(t, depth-1) + ")"
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		source := condition(t, 3)
		got, err := where(t.Context(), snap, "N", source)
		want, wantErr := where(t.Context(), snap, "N", "bool("+source+")")
		if got != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("%s selects %q, %v; want %q, %v", source, got, err, want, wantErr)
		}
	})
}

func TestSelect(t *testing.T) {
	snap := shop(t)
	options := analysis.InstancesOptions{Selection: analysis.Selection{Class: "shop.Order"}}
	compiler, err := script.NewCompiler(t.Context(), snap, options.Selection)
	if err == nil {
		options.Select, err = compiler.Select(`id, who = customer.name, lines[0] , "é,".join(["x", "y"]),`)
	}
	if err != nil {
		t.Fatal(err)
	}
	table, err := analysis.InstancesTable(t.Context(), snap, options)
	if err != nil || len(table.Rows) != 2 {
		t.Fatalf("got %v, %v", table, err)
	}
	want := analysis.Fields{
		{Name: "id", Value: int64(1)}, {Name: "who", Value: "Ann"},
		{Name: "lines[0]", Value: int64(5)}, {Name: `"é,".join(["x", "y"])`, Value: "xé,y"},
	}
	if got := table.Rows[0].Fields; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func run(ctx context.Context, snap *snapshot.Snapshot, source string) (string, error) {
	compiled, err := script.Compile("x.star", []byte(source))
	if err != nil {
		return "", err
	}
	var out []byte
	_, err = compiled.Run(ctx, snap, script.Options{Args: []string{"arg"}, Emit: func(rows []analysis.Fields) error {
		for _, row := range rows {
			out = render.AppendJSON(out, row)
		}
		return nil
	}})
	return string(out), err
}

func TestObjectModel(t *testing.T) {
	snap := shop(t)
	const prelude = `
shop = statics("shop.Shop")
orders, rush, kept = instances("Order"), instances("RushOrder"), objects(shop.ORDERS)
first = orders[0]
def ids(some): return [o.id for o in some]
`
	for source, want := range map[string]string{
		`args`: `["arg"]`,
		`len(orders), len(instances("Order", exact = True))`:              `[4,3]`,
		`ids(orders - kept), ids(kept & rush), ids(rush | orders[:1])`:    `[[4],[3],[1,3]]`,
		`ids(orders[1:3]), ids(orders[::2]), orders[-1].id, orders[9:]`:   `[[2,3],[1,3],4,[]]`,
		`first in kept, orders == orders | rush, first == shop.ORDERS[0]`: `[true,true,true]`,
		`ids(orders.where("id % 2 == 0")), ids(kept.largest("-id", 2))`:   `[[2,4],[1,2]]`,
		`{k: ids(v) for k, v in orders.group_by("id > 1").items()}`:       `{"False":[1],"True":[2,3,4]}`,
		`size(kept), size(first.note), value(first.note)`:                 `[152,24,"first"]`,
		// Together they also free the customer, her name and its array.
		`retained(orders[:2]) - retained(first) - retained(orders[1])`:                     `64`,
		`ids(referrers(first.customer)), first.customer in references(first)`:              `[[1,2],true]`,
		`class_name(dominator(first.customer)), len(dominated(first))`:                     `["java.lang.Object[]",3]`,
		`[value(path(first)[0]), len(path(first))]`:                                        `["shop.Shop",4]`,
		`object(address(first)) == first, object("0x1"), loader(first)`:                    `[true,null,null]`,
		`len(instances(class_of(first))), has_class("Order"), has_class("Nothing")`:        `[4,true,false]`,
		`[shop.SQUARES[i] for i in [3, 4, 999]], 1000 in shop.SQUARES`:                     `[[9,16,998001],false]`,
		`sum([k for k in shop.SQUARES]), len(objects(shop.SQUARES))`:                       `[499500,1000]`,
		`dict(first.tags), first.tags.items(), fields(first.customer), shop["open"]`:       `[{"channel":"web"},[["channel","web"]],{"name":"Ann"},1]`,
		`[(r["class"], r.count) for r in histogram(class_name = "*Order", limit = 1)]`:     `[["shop.Order",3]]`,
		`[r.class_ for r in dominators(under = shop.ORDERS)], len(paths(address = first))`: `[["java.lang.Object[]"],1]`,
		`human(1536), 1 << 70, float("nan")`:                                               `["1.5 KiB","1180591620717411303424","NaN"]`,
	} {
		got, err := run(t.Context(), snap, prelude+"emit(v = ("+source+"))")
		if got != `{"v":`+want+`}` {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestAbsurdSizeIsNotBelieved(t *testing.T) {
	b := sagen.NewBuilder()
	damaged := b.Map("k", "v")
	damaged.Set("size", math.MaxInt32)
	got, err := run(t.Context(), open(t, b), `m = instances("HashMap")[0]; emit(n = len(m), keys = list(m))`)
	if want := `{"n":1,"keys":["k"]}`; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestEmitMergesItsArguments(t *testing.T) {
	got, err := run(t.Context(), shop(t), `emit({"a": 1, "b": 2}, b = 3, class_ = "c")`)
	if want := `{"a":1,"b":3,"class":"c"}`; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestScriptErrorsGiveTheLine(t *testing.T) {
	snap := shop(t)
	for source, want := range map[string]string{
		"def f(o):\n  return o.idd\n\nf(instances('Order')[0])": "x.star:2:11: shop.Order has no field idd; it has id, size, rate, note, customer, lines, tags, this$0; called from line 4",
		"\ninstances('Ordr')":              `x.star:2:10: instances: no class "Ordr" in the snapshot; did you mean shop.Order?`,
		"\n\nopen('file')":                 "x.star:3:1: undefined: open",
		"load('other.star', 'x')":          "x.star:1:6: a script cannot load other files",
		"emit(city = 'Z\xfcrich')":         "x.star is not a script in UTF-8",
		"emit(class = 1)":                  "class is a reserved word",
		"histogram(bye = 'package')":       "bye: no such argument; there are offset, limit, by, class_name,",
		"a = []\na.append(a)\nemit(a = a)": "x.star:3:5: emit: a value is nested more than 64 deep",
	} {
		if _, err := run(t.Context(), snap, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", source, err, want)
		}
	}
}

func TestScriptsAsEditorsSaveThem(t *testing.T) {
	snap := shop(t)
	const source = "\ufeffif True:\r\n  emit(city = \"東京\")\r\n"
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(source)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	for _, saved := range []string{source, string(little), string(big)} {
		if got, err := run(t.Context(), snap, saved); got != `{"city":"東京"}` {
			t.Errorf("%q gave %s, %v", saved, got, err)
		}
	}
}

func TestEndlessScriptEndsWithItsContext(t *testing.T) {
	snap := shop(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := run(ctx, snap, "while True: pass"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCondition(t *testing.T) {
	row := analysis.InstanceRow{Address: 0x10, Class: "a class", Shallow: 24, Fields: analysis.Fields{{Name: "id", Value: int64(7)}}}
	for source, want := range map[string]string{
		`class == "a class" and shallow > 16`:        "true",
		`address == "0x10" and self["class"] == 'x'`: "false",
		`fields.id == 7`:           "true",
		`retained != None`:         "false",
		`retained > 5`:             "no row has the key retained",
		`reachability == "strong"`: "no row has the key reachability",
		`shalow > 5`:               "no key shalow; they have address, class, shallow,",
	} {
		var holds bool
		condition, err := script.NewCondition(t.Context(), source, reflect.TypeOf(row))
		if err == nil {
			holds, err = condition.Holds(reflect.ValueOf(row))
			err = errors.Join(err, condition.Err())
		}
		if got := fmt.Sprint(holds); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}
