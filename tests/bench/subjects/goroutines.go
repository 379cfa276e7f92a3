// Usage: goroutines COUNT. Parks that many goroutines, a few calls deep, and prints "ready".
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

func descend(depth int, started *sync.WaitGroup, never chan int) int {
	if depth > 0 {
		return descend(depth-1, started, never) + 1
	}
	started.Done()
	return <-never
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	never := make(chan int)
	var started sync.WaitGroup
	started.Add(count)
	for i := 0; i < count; i++ {
		go descend(i%4, &started, never)
	}
	started.Wait()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
