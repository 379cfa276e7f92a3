package main

import (
	"fmt"
	"sync"
	"time"
)

var ledger sync.Mutex

// The lock is always contended, and always changes hands.
func post(jobs chan int) {
	for range jobs {
		ledger.Lock()
		time.Sleep(2 * time.Millisecond)
		ledger.Unlock()
	}
}

func main() {
	jobs := make(chan int)
	for i := 0; i < 8; i++ {
		go post(jobs)
	}
	for i := 0; i < 200; i++ {
		go post(make(chan int))
	}
	for n := 0; ; n++ {
		jobs <- n
		if n == 100 {
			fmt.Println("up")
		}
	}
}
