#!/bin/sh
gawk 'BEGIN {
    for (i = 0; i < 150000; i++) {
        key = "key" i * 7919 % 30011
        text[key] = text[key] " " i
        if (i % 5 == 0) delete text["key" i % 30011]
    }
    count = asorti(text, keys)
    for (i = 1; i <= count; i++) words += split(text[keys[i]], parts)
    print count, words, text[keys[count]]
}'
