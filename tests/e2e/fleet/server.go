// A Go service with the standard /debug/pprof, on a free loopback port that it prints.
package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"time"
)

//go:noinline
func spin(until time.Time) {
	for time.Now().Before(until) {
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	// Busy only while it is being profiled.
	panic(http.Serve(listener, http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/debug/pprof/profile" {
			go spin(time.Now().Add(time.Second))
		}
		http.DefaultServeMux.ServeHTTP(reply, request)
	})))
}
