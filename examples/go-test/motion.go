// Package motion moves bodies.
package motion

// Advance is fused on arm64. The repair is float64(speed*time) + position.
//
//go:noinline
func Advance(position, speed, time float64) float64 {
	return speed*time + position
}
