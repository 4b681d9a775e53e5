package motion

import (
	"math"
	"testing"
)

func TestABodyMovesBySpeedTimesTime(t *testing.T) {
	position := Advance(0.1, 0.1, 0.7)
	t.Logf("moved=0x%016x", math.Float64bits(position))
	if math.Abs(position-0.17) > 1e-12 {
		t.Errorf("the body is at %v", position)
	}
}
