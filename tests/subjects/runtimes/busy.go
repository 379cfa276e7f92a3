// Never rests. The line of each call names its callee, so a stack can be checked against this.
package main

import (
	"os"
	"sort"
	"time"
)

var kept []int

func leaf(n int) int {
	total := 0
	for i := 0; i < n; i++ {
		total += i * i
	}
	return total
}

//go:noinline
func allocate(n int) {
	kept = make([]int, leaf(n))
}

func descend(n int) int {
	if n > 0 {
		return descend(n-1) + 1
	}
	return leaf(int(time.Now().Unix() % 50))
}

func less(i, j int) bool {
	return leaf(i) < leaf(j)
}

func work(turn chan int) {
	for {
		descend(5)
		allocate(8)
		sort.Slice([]int{3, 1, 2, 5, 4}, less)
		select {
		case turn <- leaf(100):
		case <-turn:
		default:
		}
	}
}

func main() {
	turn := make(chan int, 1)
	go work(turn)
	os.WriteFile("ready", nil, 0o600)
	work(turn)
}
