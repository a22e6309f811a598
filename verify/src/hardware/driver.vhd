-- Each line of clocks.txt is in_valid and x for one clock. Prints out_valid and y before its edge.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity MODEL_driver is
    generic (X_BITS, Y_BITS : positive);
end entity;

architecture test of MODEL_driver is
    signal clk : std_logic := '0';
    signal given : std_logic_vector(X_BITS downto 0) := (others => '0');
    signal found : std_logic_vector(Y_BITS downto 0);
begin
    core : entity work.MODEL port map (
        clk => clk, in_valid => given(X_BITS), x => given(X_BITS - 1 downto 0),
        out_valid => found(Y_BITS), y => found(Y_BITS - 1 downto 0));

    process
        file clocks : text open read_mode is "clocks.txt";
        variable row, answer : line;
        variable digits : bit_vector(X_BITS downto 0);
    begin
        while not endfile(clocks) loop
            readline(clocks, row);
            read(row, digits);
            given <= to_stdlogicvector(digits);
            wait for 1 ns;
            for place in found'range loop
                write(answer, std_logic'image(found(place))(2));
            end loop;
            writeline(output, answer);
            clk <= '1';
            wait for 1 ns;
            clk <= '0';
        end loop;
        wait;
    end process;
end architecture;
