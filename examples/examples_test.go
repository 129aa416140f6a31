// Package examples_test runs each recipe on dumps from real JVMs.
package examples_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
	"github.com/heapscan/heapscan/snapshot"
)

// recipe is a run of an example, with a pattern for all its rows as JSON.
type recipe struct {
	name string
	args []string
	want string
}

// onWorkload runs on the dumps in testdata, each of "Workload service 1".
var onWorkload = []recipe{
	{"system-properties", []string{"sun.java.command"}, `^\[{"name":"sun.java.command","value":"Workload service 1 1"}\]$`},
	{"largest-maps", []string{"5"}, `"entries":1497,"retained":\d{6,},"class":"java.util.concurrent.ConcurrentHashMap","holder":"Workload","keys":\["order-\d+","order-\d+","order-\d+"\]`},
	{"leak-gate", []string{"Needle=1000", "Workload$RushOrder=29"},
		`^\[{"class":"Needle","alive":1000,"limit":1000,"over":false,.*"alive":30,"limit":29,"over":true,"retained":\d+,"example":"0x\w+"}\]$`},
	{"find-text", []string{"^needle-7$"}, `^\[{"address":"0x\w+","text":"needle-7","reachability":"strong","held_by":\["Workload\$Needle.label"\]}\]$`},
	{"pool-backlogs", nil, `^\[\]$`},
}

// onRecipes runs on testdata/Recipes.java.
var onRecipes = []recipe{
	{"pool-backlogs", nil, `^\[{"address":"0x\w+","waiting":40,"retained":4\d{4},"workers":2,"max_workers":2,"thread":"billing","commonest_task":"Recipes\$Job"}\]$`},
	{"duplicate-classes", nil, `^\[{"copies":3,"instances":3,"class":"Recipes\$Plugin","loaders":\[({[^}]*"java.net.URLClassLoader"[^}]*},?){3}\]}\]$`},
	{"sessions-by-user", nil, `^\[{"user":"bob","sessions":2,"retained":20\d{4}},{"user":"ann","sessions":4,"retained":\d{4}},{"user":"admin","sessions":1,"retained":\d+}\]$`},
}

func TestOnStoredDumps(t *testing.T) {
	for _, name := range []string{"jdk8-parallel", "jdk17-g1", "jdk21-zgc", "jdk25-compact"} {
		t.Run(name, func(t *testing.T) { check(t, jvmtest.Path(t, "testdata/"+name+".hprof.gz"), onWorkload) })
	}
}

func TestOnNewDumps(t *testing.T) {
	tomcat := cmp.Or(os.Getenv("CATALINA_HOME"), "/usr/share/tomcat10")
	if _, err := os.Stat(tomcat); err != nil {
		jvmtest.Lack(t, "Tomcat 10: set CATALINA_HOME")
	}
	jvmtest.Each(t, 17, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		vm := jdk.Start(t, jvmtest.Program{Source: "examples/testdata/Recipes.java", Args: []string{tomcat}})
		check(t, vm.HeapDump(t), onRecipes)
	})
}

func TestEveryRecipeIsRun(t *testing.T) {
	run := map[string]bool{}
	for _, r := range append(onWorkload, onRecipes...) {
		run[r.name+".star"] = true
	}
	files, _ := filepath.Glob("*.star")
	for _, file := range files {
		if !run[file] {
			t.Errorf("no test runs %s", file)
		}
	}
}

func check(t *testing.T, dump string, recipes []recipe) {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), dump, snapshot.Options{IndexDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()
	for _, r := range recipes {
		got, err := r.run(t, snap)
		if err != nil || !regexp.MustCompile(r.want).Match(got) {
			t.Errorf("%s gave %s, %v\nwant %s", r.name, got, err, r.want)
		}
	}
}

func (r recipe) run(t *testing.T, snap *snapshot.Snapshot) ([]byte, error) {
	t.Helper()
	source, err := os.ReadFile(r.name + ".star")
	if err != nil {
		return nil, err
	}
	compiled, err := script.Compile(r.name, source)
	if err != nil {
		return nil, err
	}
	var rows []analysis.Fields
	_, err = compiled.Run(t.Context(), snap, script.Options{
		Args: r.args,
		Emit: func(batch []analysis.Fields) error { rows = append(rows, batch...); return nil },
	})
	return render.AppendJSON(nil, rows), err
}
