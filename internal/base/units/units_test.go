package units

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"8G": 8 << 30, "1500m": 1500 << 20, "1.5 GiB": 3 << 29, "2KB": 2048, "77": 77,
		"": 0, "G": 0, "0": 0, "-1G": 0, "NaN": 0, "Inf": 0, "1e30": 0, "1X": 0,
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(1, 1<<55).Draw(t, "size")
		back, err := ParseSize(Size(size))
		if err != nil || max(back-size, size-back) > size/19 {
			t.Fatalf("%d became %s, then %d, %v", size, Size(size), back, err)
		}
	})
}
