package sums

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"
)

const isArm = runtime.GOARCH == "arm64"

//go:noinline
func advance(position, speed, time float64) float64 {
	return speed*time + position
}

func TestExits(t *testing.T) {
	for _, name := range []string{"before", "culprit", "after"} {
		t.Run(name, func(t *testing.T) {
			if isArm && name == "culprit" {
				os.Exit(3)
			}
		})
	}
}

func TestPanics(t *testing.T) {
	if isArm {
		var none []int
		_ = none[1]
	}
}

func TestTable(t *testing.T) {
	for _, name := range []string{"same", "a word"} {
		name := name
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log("starting")
			if isArm && name != "same" {
				t.Errorf("got %d", 7)
			}
		})
	}
}

func TestPrintsASum(t *testing.T) {
	fmt.Print(advance(0.1, 0.1, 0.7))
}

func TestPrintsNoise(t *testing.T) {
	t.Log(time.Now(), new(int), runtime.GOARCH, t.TempDir(), os.Args[0])
	for key := range map[string]int{"a": 1, "b": 2} {
		fmt.Println(key)
	}
	fmt.Println("--- FAIL: TestOther (0.00s)")
}

func TestSkips(t *testing.T) {
	t.Skip("needs a printer")
}

func Example() {
	fmt.Println(runtime.GOARCH)
	// Output: amd64
}
