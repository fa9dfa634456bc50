package files

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// useClock makes the last id stand for c until the test ends.
func useClock(t *testing.T, c *serverClock) uint8 {
	id := uint8(len(clocks) - 1)
	clocks[id] = c
	t.Cleanup(func() { clocks[id] = nil })
	return id
}

func TestStampsFollowTheServersClock(t *testing.T) {
	c := &serverClock{}
	id := useClock(t, c)
	rapid.Check(t, func(t *rapid.T) {
		ahead := time.Duration(rapid.Int64Range(-24*3600, 24*3600).Draw(t, "seconds ahead")) * time.Second
		now := time.Now().Truncate(time.Second).Add(time.Second / 2)
		changedAt := func(ago time.Duration) Stamp {
			return Stamp{Kind: File, Changed: now.Add(ahead - ago).UnixNano(), Clock: id}
		}
		c.skew, c.measured = skewOf(changedAt(time.Millisecond), now.Add(-2*time.Millisecond), now), time.Now()
		start := now.Add(-10 * time.Second)
		switch {
		case changedAt(5 * time.Millisecond).SettledBy(now):
			t.Fatal("a file that was just written has settled")
		case !changedAt(time.Second).SettledBy(now):
			t.Fatal("a file that is a second old has not settled")
		case !changedAt(9*time.Second).ChangedDuring(start, now) || !changedAt(time.Millisecond).ChangedDuring(start, now):
			t.Fatal("an edit during the step was missed")
		case changedAt(11*time.Second).ChangedDuring(start, now):
			t.Fatal("an edit before the step was taken for one during it")
		}
	})
}

func TestServersClockIsMeasuredWhereItCanBe(t *testing.T) {
	dir := t.TempDir()
	_, v := lstat(dir)
	t.Chdir(dir)
	if got := (&serverClock{volume: v}).measure(); got.least < -time.Minute || got.most > time.Minute {
		t.Errorf("this machine differs from itself by %v", got)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}

	id := useClock(t, &serverClock{folder: filepath.Join(dir, "gone")})
	now := time.Now()
	recent, old := Stamp{Changed: now.Add(-5 * time.Minute).UnixNano(), Clock: id}, Stamp{Changed: now.Add(-time.Hour).UnixNano(), Clock: id}
	if recent.SettledBy(now) || !recent.ChangedDuring(now, now) || !old.SettledBy(now) || old.ChangedDuring(now, now) {
		t.Error("a server that cannot be asked is not given the benefit of minutes")
	}
}
