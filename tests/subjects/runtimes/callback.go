// Go calls C, which calls back into Go, which calls C again. That sleeps, or with an argument faults.
package main

// void outer(void);
// void inner(int faults);
import "C"

import "os"

//export callBack
func callBack() {
	C.inner(C.int(len(os.Args) - 1))
}

func main() {
	C.outer()
}
