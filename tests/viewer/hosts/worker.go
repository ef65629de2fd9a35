// A Go program with net/http/pprof on loopback. It prints its address, and works until its input ends.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"time"
)

//go:noinline
func work() {
	for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, nil)
	go func() {
		for ; ; time.Sleep(15 * time.Millisecond) {
			work()
		}
	}()
	fmt.Printf("http://%s\n", listener.Addr())
	io.Copy(io.Discard, os.Stdin)
}
