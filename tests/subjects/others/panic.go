// Follows a null pointer. With GOTRACEBACK=crash, its runtime then aborts.
package main

var total *int

//go:noinline
func checkOut() {
	*total++
}

func main() {
	checkOut()
}
