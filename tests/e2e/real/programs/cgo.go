// Goroutines on small stacks call C, a fault becomes a panic, and Go's own profiler runs.
package main

/*
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static void *volatile kept;

__attribute__((noinline)) static void *work_in_c(void *unused)
{
	struct timespec start, now;
	kept = malloc(16 << 20);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 40000000);
	return unused;
}

static void work_here_and_in_a_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, work_in_c, NULL);
	work_in_c(NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/pprof"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func fault(pointer *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *pointer == 0
}

func work() {
	results := make(chan int)
	for i := 0; i < 2; i++ {
		go func() {
			C.work_here_and_in_a_thread()
			results <- fibonacci(33)
		}()
	}
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(<-results, <-results, fault(nil), string(output), err)
}

func main() {
	work()
	fmt.Println(pprof.StartCPUProfile(io.Discard))
	work()
	pprof.StopCPUProfile()
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}
