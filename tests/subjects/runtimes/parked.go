// Parks goroutines in each way, and makes the file "ready". With an argument, it dies in that way.
package main

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

type order struct{ price int }

var (
	mutex   sync.Mutex
	shared  sync.RWMutex
	group   sync.WaitGroup
	orders  = make(chan order)
	refunds = make(chan int)
)

func receive() order { return <-orders }

func inlined() int { return receive().price + 1 }

func takeOrder() { fmt.Println(inlined()) }

func send[T any](to chan T, value T) { to <- value }

func choose() {
	select {
	case <-orders:
	case <-make(chan bool):
	}
}

func (o *order) lock() { mutex.Lock() }

func readShared() { shared.RLock() }

func awaitGroup() { group.Wait() }

func awaitCondition() {
	condition := sync.NewCond(&sync.Mutex{})
	condition.L.Lock()
	condition.Wait()
}

func nap() { time.Sleep(time.Hour) }

func poll() {
	r, w, _ := os.Pipe()
	defer w.Close()
	r.Read(make([]byte, 1))
}

func readInKernel() {
	pipe := make([]int, 2)
	syscall.Pipe(pipe)
	syscall.Read(pipe[0], make([]byte, 1))
}

//go:noinline
func checkOut(way string, o *order) int {
	secret := os.Getenv("CANARY")
	switch way {
	case "string":
		panic("no customer " + secret)
	case "error":
		panic(errors.New("declined " + secret))
	case "number":
		panic(-len(secret))
	case "index":
		return []int{1, 2}[len(secret)]
	case "unlock":
		new(sync.Mutex).Unlock()
	}
	return o.price
}

func main() {
	mutex.Lock()
	shared.Lock()
	group.Add(1)
	for i := 0; i < 30; i++ {
		go takeOrder()
	}
	go send(refunds, 1)
	go new(order).lock()
	for _, park := range []func(){choose, readShared, awaitGroup, awaitCondition, nap, poll, readInKernel} {
		go park()
	}
	if len(os.Args) > 1 {
		go checkOut(os.Args[1], nil)
	}
	os.WriteFile("ready", []byte(fmt.Sprintf("%p", &mutex)), 0o600)
	select {}
}
