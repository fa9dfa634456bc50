package e2e

import (
	"math/rand/v2"
	"os"
	"strconv"
)

// seeds returns the inputs of a generator: SAGGAR_TEST_SEED chooses the first, and
// SAGGAR_TEST_INPUTS how many there are.
func seeds(short, long int) (first, count uint64) {
	first, _ = strconv.ParseUint(os.Getenv("SAGGAR_TEST_SEED"), 10, 64)
	count, err := strconv.ParseUint(os.Getenv("SAGGAR_TEST_INPUTS"), 10, 64)
	if err != nil {
		count = uint64(rounds(short, long))
	}
	return first, count
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
