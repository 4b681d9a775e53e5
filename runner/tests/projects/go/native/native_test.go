package native

import "testing"

func TestCharIsSigned(t *testing.T) {
	if got := Widen(200); got != -56 {
		t.Fatalf("got %d", got)
	}
}
