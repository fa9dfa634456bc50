package nvcc

import (
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
)

func TestEstimateOffersThreadsUnlessTheUserChose(t *testing.T) {
	const three = "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_86,code=sm_86 -gencode=arch=compute_90,code=sm_90"
	plain := driver.Estimate{Memory: 1 << 30}
	for _, c := range []struct {
		version, flags, appended string
		want                     driver.Estimate
	}{
		{"12.4.1", "-c " + three, "", driver.Estimate{Memory: 1 << 30, ThreadOption: "--threads=", MostThreads: 3}},
		{"12.4.1", "-c --threads 8 " + three, "", driver.Estimate{Memory: 1 << 30, Threads: 3}},
		{"12.4.1", "-c " + three, "-t1", driver.Estimate{Memory: 1 << 30, Threads: 1}},
		{"12.4.1", "-c --split-compile=4 " + three, "", plain},
		{"12.4.1", "-dlink " + three, "", plain},
		{"11.1.105", "-c " + three, "", plain},
		{"12.4.1", "-c -arch=sm_80 -I/env/torch/include", "", driver.Estimate{Memory: 4 << 30}},
	} {
		got, err := New().Estimate(t.Context(), driver.AnalyzeRequest{
			Tool:    driver.Tool{Version: c.version},
			Command: driver.Command{Args: strings.Fields("nvcc k.cu " + c.flags), Env: []string{"NVCC_APPEND_FLAGS=" + c.appended}},
		})
		if err != nil || got != c.want {
			t.Errorf("%s %s %s: got %+v, %v; want %+v", c.version, c.flags, c.appended, got, err, c.want)
		}
	}
}
