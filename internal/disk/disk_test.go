package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	failure := errors.New("failed")
	for _, step := range []struct {
		text          string
		replace       bool
		fail, wantErr error
		want          string
	}{
		{text: "half", fail: failure, wantErr: failure},
		{text: "first", want: "first"},
		{text: "unasked", wantErr: fs.ErrExist, want: "first"},
		{text: "half", replace: true, fail: failure, wantErr: failure, want: "first"},
		{text: "second", replace: true, want: "second"},
	} {
		err := WriteFile(path, step.replace, func(f *os.File) error {
			_, err := f.WriteString(step.text)
			return errors.Join(err, step.fail)
		})
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		if !errors.Is(err, step.wantErr) || string(got) != step.want || len(files) != min(len(step.want), 1) {
			t.Fatalf("%+v: %v; the file holds %q, and the folder %v", step, err, got, files)
		}
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v, want the owner's alone", info.Mode())
	}
}

func TestRequire(t *testing.T) {
	if err := Require(t.TempDir(), 1); err != nil {
		t.Error(err)
	}
	if err := Require(t.TempDir(), 1<<62); err == nil || !strings.Contains(err.Error(), "4.0 EiB needed") {
		t.Errorf("got %v", err)
	}
}
