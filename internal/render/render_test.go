package render_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

type row struct {
	Class    string      `json:"class"`
	Address  heap.Addr   `json:"address"`
	Count    int64       `json:"count"`
	Shallow  heap.Bytes  `json:"shallow"`
	Retained *heap.Bytes `json:"retained,omitempty"`
	Tags     []string    `json:"tags" text:"-"`
}

var table = analysis.Table[row]{
	Rows: []row{
		{Class: "byte[]", Address: 0x10, Count: 1234567, Shallow: 3 << 29, Tags: []string{"a", "b"}},
		{Class: "=東京", Address: 0x2000, Count: -5, Shallow: 24},
	},
	Summary: analysis.Summary{Total: 1002, Warnings: []heap.Warning{heap.Warnf("cut off")}},
}

func written(result any, options render.Options) (string, error) {
	var b strings.Builder
	rows, summary := render.Split(result)
	stream := render.NewStream(&b, rows.Type().Elem(), options)
	err := errors.Join(stream.Write(rows.Interface()), stream.Close(summary))
	return b.String(), err
}

func TestFormats(t *testing.T) {
	const first = `{"class":"byte[]","address":"0x10","count":1234567,"shallow":1610612736,"tags":["a","b"]}`
	const second = `{"class":"=東京","address":"0x2000","count":-5,"shallow":24,"tags":[]}`
	for format, want := range map[render.Format][2]string{
		render.Text: {`ADDRESS      COUNT  SHALLOW  CLASS
0x10     1,234,567  1.5 GiB  byte[]
0x2000          -5     24 B  =東京
... 1,000 more rows (--limit 0 shows all)
`, "no rows\n"},
		render.JSON: {
			"{\"rows\":[\n" + first + ",\n" + second + "\n" + `],"total":1002,"warnings":["cut off"]}` + "\n",
			`{"rows":[],"total":0,"warnings":[]}` + "\n",
		},
		render.NDJSON: {first + "\n" + second + "\n", ""},
		render.CSV: {`class,address,count,shallow,tags
byte[],0x10,1234567,1610612736,"[""a"",""b""]"
"'=東京",0x2000,-5,24,[]
`, "class,address,count,shallow,tags\n"},
	} {
		for i, result := range []analysis.Table[row]{table, {}} {
			if got, err := written(result, render.Options{Format: format}); got != want[i] || err != nil {
				t.Errorf("%v gave %v and\n%s\nwant\n%s", format, err, got, want[i])
			}
		}
	}
}

func TestResultWithoutRowsIsOneRow(t *testing.T) {
	got, _ := written(struct{ N int }{7}, render.Options{Format: render.JSON})
	if want := "{\"rows\":[\n{\"N\":7}\n],\"warnings\":[]}\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

type inner struct {
	Shared string  `json:"shared"`
	Ratio  float64 `json:"ratio,omitempty"`
}

type tree struct {
	inner
	Shared   int               `json:"shared"`
	Small    float32           `json:"small"`
	Strength heap.Strength     `json:"strength"`
	Kind     heap.RootKind     `json:"kind,omitzero"`
	When     time.Time         `json:"when,omitzero"`
	Labels   map[string]uint16 `json:"labels,omitempty"`
	Next     *tree             `json:"next"`
	Children []tree            `json:"children,omitempty"`
	Skipped  bool              `json:"-"`
	Fields   analysis.Fields   `json:"fields,omitzero"`
}

func drawTree(t *rapid.T, depth int) tree {
	x := tree{
		inner:  inner{Ratio: rapid.Float64().Draw(t, "ratio")},
		Shared: rapid.Int().Draw(t, "shared"), Small: rapid.Float32().Draw(t, "small"),
		Strength: heap.Strength(depth), Kind: heap.RootKind(depth),
		Labels: rapid.MapOf(rapid.String(), rapid.Uint16()).Draw(t, "labels"),
	}
	if depth < 3 && rapid.Bool().Draw(t, "deeper") {
		x.When, x.Next, x.Children = time.Unix(1e9, 0), new(drawTree(t, depth+1)), []tree{drawTree(t, depth+1)}
		x.Fields = analysis.Fields{{Name: rapid.String().Draw(t, "name"), Value: []analysis.Value{nil, true, analysis.Ref{Address: 8}}}}
	}
	return x
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := drawTree(t, 0)
		theirs, err := json.Marshal(x)
		var got, want any
		if err = errors.Join(err, json.Unmarshal(render.AppendJSON(nil, x), &got), json.Unmarshal(theirs, &want)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNumbersThatJSONLacks(t *testing.T) {
	got := string(render.AppendJSON(nil, []any{math.NaN(), float32(math.Inf(1)), math.Inf(-1), float32(0.1)}))
	if want := `["NaN","Infinity","-Infinity",0.1]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHeapTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\x1b[2J", "\x00", "\a", "\r", "\n", "\t", "\x7f", "\u009b", "\x9b", "\u202e", "\u2066", "\u061c", "\u2028",
		"=", "+", "-", "@", " ", `"`, `\`, ",", ";", "a", "é", "😀",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "text"), "")
		result := analysis.Table[analysis.Fields]{
			Rows: []analysis.Fields{{
				{Name: text, Value: text}, {Name: "ref", Value: analysis.Ref{Class: text, Preview: []analysis.Value{analysis.Enum(text)}}},
			}},
			Summary: analysis.Summary{Warnings: []heap.Warning{{Message: text}}},
		}
		var page strings.Builder
		_ = render.WritePage(&page, func(p *render.Page) { p.Linef("%s", text); p.Row(text, errors.New(text)) })
		outputs := []string{page.String(), render.Clean(text)}
		for format := range render.CSV + 1 {
			out, _ := written(result, render.Options{Format: format})
			outputs = append(outputs, out)
		}
		for _, out := range outputs {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool {
				return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl)
			}) {
				t.Fatalf("%q has a control character", out)
			}
		}
		checkNoFormula(t, outputs[len(outputs)-1])
	})
}

func checkNoFormula(t *rapid.T, text string) {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(records) != 2 {
		t.Fatalf("%q is not two records of CSV: %v", text, err)
	}
	for _, cell := range append(records[0], records[1]...) {
		if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			t.Fatalf("%q is a formula", cell)
		}
	}
}

func TestColumnsOfFields(t *testing.T) {
	result := analysis.Table[analysis.InstanceRow]{Rows: []analysis.InstanceRow{
		{Address: 8, Fields: analysis.Fields{{Name: "address", Value: "Main St"}, {Name: "id", Value: int64(12345)}}},
		{Address: 16, Fields: analysis.Fields{{Name: "id", Value: nil}}},
	}}
	for _, c := range []struct {
		format       render.Format
		column, want string
	}{
		{render.Text, "fields", "ADDRESS  FIELDS\n0x8      address=\"Main St\" id=12345\n0x10     id=null\n"},
		{render.Text, "fields.*", "ADDRESS  fields.address     id\n0x8      Main St         12345\n0x10                      null\n"},
		{render.CSV, "fields.*", "address,fields.address,id\n0x8,Main St,12345\n0x10,,\n"},
	} {
		if got, _ := written(result, render.Options{Format: c.format, Columns: []string{"address", c.column}}); got != c.want {
			t.Errorf("%v of %s gave\n%s\nwant\n%s", c.format, c.column, got, c.want)
		}
	}
}

func TestLateColumnIsNeverDropped(t *testing.T) {
	write := func(format render.Format) (string, error) {
		var b strings.Builder
		stream := render.NewStream(&b, reflect.TypeFor[analysis.Fields](), render.Options{Format: format})
		err := errors.Join(stream.Write([]analysis.Fields{{{Name: "a", Value: "x"}}}),
			stream.Write([]analysis.Fields{{{Name: "b", Value: "y"}}}), stream.Close(render.Summary{}))
		return b.String(), err
	}
	if got, err := write(render.Text); got != "a\nx\n\nb\ny\n" || err != nil {
		t.Errorf("text gave %q, %v", got, err)
	}
	if _, err := write(render.CSV); err == nil || !strings.Contains(err.Error(), `"b"`) {
		t.Errorf("CSV gave the error %v", err)
	}
}

func TestPage(t *testing.T) {
	var b strings.Builder
	err := render.WritePage(&b, func(p *render.Page) {
		p.Linef("%v in %s", heap.Bytes(1<<20-1), render.Plural(2000, "entry"))
		p.Indent(func() {
			p.Row("東京", 1, nil)
			p.Row("Lagos", render.ShareOf(1, 8), "x")
		})
		p.More(1, "class")
	})
	want := "1.0 MiB in 2,000 entries\n  東京       1\n  Lagos  12.5%  x\n... 1 more class (--limit 0 shows all)\n"
	if b.String() != want || err != nil {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &b, want)
	}
}

func TestWriteErrorStopsTheStream(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	for format := range render.CSV + 1 {
		stream := render.NewStream(w, reflect.TypeFor[row](), render.Options{Format: format})
		if err := stream.Write(make([]row, 10_000)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%v gave %v", format, err)
		}
	}
}

func instanceStream(format render.Format) (*render.Stream, []analysis.InstanceRow) {
	rows := make([]analysis.InstanceRow, 4096)
	for i := range rows {
		rows[i] = analysis.InstanceRow{Address: heap.Addr(0x7f000000 + 24*i), Class: "java.lang.String", Shallow: 24}
	}
	return render.NewStream(io.Discard, reflect.TypeOf(rows[0]), render.Options{Format: format}), rows
}

func TestRowsCostNoAllocation(t *testing.T) {
	for format := range render.CSV + 1 {
		stream, rows := instanceStream(format)
		if n := testing.AllocsPerRun(5, func() { _ = stream.Write(rows) }); n > 10 {
			t.Errorf("%v allocates %v times for %d rows", format, n, len(rows))
		}
	}
}

func BenchmarkStream(b *testing.B) {
	for format := range render.CSV + 1 {
		b.Run(format.String(), func(b *testing.B) {
			stream, rows := instanceStream(format)
			for b.Loop() {
				_ = stream.Write(rows)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
