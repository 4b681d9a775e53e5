package native

// static int widen(char c) { return c; }
import "C"

func Widen(c byte) int {
	return int(C.widen(C.char(c)))
}
