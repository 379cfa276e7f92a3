package main

import (
	"fmt"
	"time"
)

func reportLatency(samples chan time.Duration, began time.Time) {
	samples <- time.Since(began)
}

func main() {
	samples := make(chan time.Duration)
	for n := 0; ; n++ {
		go reportLatency(samples, time.Now())
		time.Sleep(time.Millisecond)
		if n == 1000 {
			fmt.Println("up")
		}
	}
}
