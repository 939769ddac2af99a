// The simulated hour of bench/simulation.cpp, under Go's testing/synctest.
package main

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func lead(inboxes []chan int, stop chan struct{}) {
	ticker := time.NewTicker(192 * time.Millisecond)
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			for _, inbox := range inboxes {
				inbox <- 0
			}
		}
	}
}

func follow(inbox chan int, stop chan struct{}, heartbeats, timeouts *atomic.Int64) {
	timeout := time.NewTimer(time.Second)
	for {
		select {
		case <-stop:
			return
		case <-inbox:
			heartbeats.Add(1)
		case <-timeout.C:
			timeouts.Add(1)
		}
		timeout.Reset(time.Second)
	}
}

func simulate(t *testing.T) {
	var heartbeats, timeouts atomic.Int64
	start := time.Now()
	synctest.Test(t, func(*testing.T) {
		stop := make(chan struct{})
		inboxes := make([]chan int, 4)
		for index := range inboxes {
			inboxes[index] = make(chan int)
			go follow(inboxes[index], stop, &heartbeats, &timeouts)
		}
		go lead(inboxes, stop)
		time.Sleep(time.Hour)
		synctest.Wait()
		close(stop)
	})
	fmt.Printf("A simulated hour in Go's synctest: %d heartbeats, %d timeouts, %.2g s\n",
		heartbeats.Load(), timeouts.Load(), time.Since(start).Seconds())
}

// synctest needs a *testing.T, which only the test runner can make.
func main() {
	matchAll := func(string, string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "Simulate", F: simulate}}, nil, nil)
}
