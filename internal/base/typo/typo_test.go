package typo

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"cache", "cache_size", "jobs", "hermetic"}
	for word, want := range map[string]string{
		"cache": "cache", "cahce": "cache", "cache-size": "cache_size", "job": "jobs",
		"hermatic": "hermetic", "x": "", "": "", "parallelism": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
