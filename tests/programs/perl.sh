#!/bin/sh
perl - <<'END'
my (%index, $total);
for my $round (1 .. 4) {
    push @{ $index{ $_ * 7919 % 20011 } }, { text => "item $_" x ($_ % 9) } for 1 .. 30000;
    for my $key (sort keys %index) {
        $total += length join ",", map { $_->{text} =~ s/item/entry/gr } @{ $index{$key} };
        delete $index{$key} if $key % 3 == $round % 3;
    }
    print "$round $total ", scalar(keys %index), "\n";
}
END
