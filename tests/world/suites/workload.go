// Prints one line for each way in which a Go program shares malloc's blocks with C.
package main

/*
#include <stdlib.h>
#include <string.h>

static char *append_text(char *text, const char *more) {
    text = realloc(text, strlen(text) + strlen(more) + 1);
    if (!text) abort();
    return strcat(text, more);
}
*/
import "C"

import (
	"fmt"
	"hash/crc32"
	"os/exec"
	"runtime"
	"strings"
	"unsafe"
)

func newText(number int) *C.char {
	return C.CString(strings.Repeat(fmt.Sprint(number), 1+number%40))
}

// Frees the text, and returns its checksum.
func retire(text *C.char) uint32 {
	defer C.free(unsafe.Pointer(text))
	return crc32.ChecksumIEEE([]byte(C.GoString(text)))
}

func heldInMap() (sum uint32) {
	texts := map[int]*C.char{}
	for number := 0; number < 200000; number++ {
		key := number * 7919 % 20011
		if old, found := texts[key]; found {
			sum += retire(old)
		}
		texts[key] = newText(number)
		if number%50000 == 0 {
			runtime.GC()
		}
	}
	for _, text := range texts {
		sum += retire(text)
	}
	return
}

// The stack is moved each time that it grows.
func heldOnStack(depth int) uint32 {
	if depth == 0 {
		return 0
	}
	text := newText(depth)
	return heldOnStack(depth-1) + retire(text)
}

// Each goroutine has a thread of its own, which ends with it.
func betweenThreads() (sum uint32) {
	const senders, each = 50, 500
	texts := make(chan *C.char, 1000)
	for sender := 0; sender < senders; sender++ {
		go func(first int) {
			runtime.LockOSThread()
			for number := first; number < first+each; number++ {
				more := newText(number + 1)
				texts <- C.append_text(newText(number), more)
				retire(more)
			}
		}(sender * each)
	}
	for i := 0; i < senders*each; i++ {
		sum += retire(<-texts)
	}
	return
}

func children() (sum uint32) {
	for number := 0; number < 20; number++ {
		output, err := exec.Command("echo", fmt.Sprint(number)).Output()
		if err != nil {
			panic(err)
		}
		sum += retire(C.CString(string(output)))
	}
	return
}

func main() {
	fmt.Println("map", heldInMap())
	fmt.Println("stack", heldOnStack(50000))
	fmt.Println("threads", betweenThreads())
	fmt.Println("children", children())
}
