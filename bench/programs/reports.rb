# Builds hashes and strings too long to be stored inside Ruby's own object slots.
checksum = 0
4.times do |round|
  rows = Array.new(20_000) do |id|
    { id: id, name: "customer #{(id * 7919 + round) % 5003}", note: 'note ' * (10 + id % 150),
      items: Array.new(5 + id % 20) { |n| n * id } }
  end
  rows.group_by { |row| row[:name] }.each_value do |group|
    checksum += group.map { |row| "#{row[:note]}#{row[:items].sum}" }.join("\n").size
  end
end
puts "checksum #{checksum}"
