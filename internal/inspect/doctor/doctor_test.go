package doctor

import "testing"

func TestWhichCodeRunsOnAGPU(t *testing.T) {
	for entry, want := range map[string]bool{"8.0": true, "8.6": true, "8.9": false, "7.5": false, "7.5+PTX": true, "9.0+PTX": false, "Ampere": true} {
		if got := runsOn(entry, "8.6"); got != want {
			t.Errorf("%s on 8.6: got %v", entry, got)
		}
	}
}
