// Go may fuse a multiplication with an addition, and does so on arm64.
package main

import (
	"fmt"
	"math"
)

//go:noinline
func grow(balance, rate, deposit float64) float64 {
	// The repair: float64(balance*rate) + deposit
	return balance*rate + deposit
}

func main() {
	balance := 1000.0
	for month := 1; month <= 120; month++ {
		balance = grow(balance, 1.004, 99.9)
		fmt.Printf("month %d=0x%016x\n", month, math.Float64bits(balance))
	}
}
