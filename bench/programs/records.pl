# Builds records, indexes them by word and serialises them.
use strict;
use warnings;

my $checksum = 0;
for my $round (1 .. 4) {
    my (%records, %index);
    for my $id (1 .. 20_000) {
        my @words = map { 'word' . ($id * $_ + $round) % 5003 } 1 .. 4;
        $records{"record$id"} = { id => $id, words => \@words, text => join(' ', @words) x (1 + $id % 5) };
        push @{ $index{$_} }, $id for @words;
    }
    $checksum += length join ',', map { "$_=$records{$_}{text}" } sort keys %records;
    $checksum += @$_ for values %index;
}
print "checksum $checksum\n";
