# Splits generated lines, and counts and indexes their words.
BEGIN {
    for (line = 0; line < 60000; line++) {
        text = ""
        for (i = 1; i <= 8; i++) text = text " w" (line * i * 7919) % 50021
        count = split(text, words)
        for (i = 1; i <= count; i++) seen[words[i]]++
        lines_of[words[2]] = lines_of[words[2]] "," line
        recent[line] = toupper(text)
        delete recent[line - 10000]
    }
    for (word in seen) checksum += seen[word] * length(word)
    for (word in lines_of) checksum += length(lines_of[word])
    print "checksum", checksum
}
