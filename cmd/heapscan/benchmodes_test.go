package main

import "testing"

func TestSecondsHaveThreeDigits(t *testing.T) {
	for s, want := range map[seconds]string{
		104e-6: "104 µs", 999.7e-6: "1.00 ms", 1e-3: "1.00 ms", 0.0165: "16.5 ms", 0.9997: "1.00 s", 1234.4: "1,234 s",
	} {
		if got := s.String(); got != want {
			t.Errorf("%g is shown as %q, want %q", float64(s), got, want)
		}
	}
}
