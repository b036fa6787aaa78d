#!/bin/sh
ruby - <<'END'
threads = (1..3).map do |seed|
  Thread.new do
    words = Enumerator.new { |out| 20_000.times { |i| out << (i * seed * 7919 % 5003).to_s * (i % 90) } }
    groups = Array.new(20_000) { words.next }.group_by(&:length)
    Marshal.load(Marshal.dump(groups)).sum { |length, texts| length + texts.sort.join.sum }
  end
end
puts threads.map(&:value)
END
