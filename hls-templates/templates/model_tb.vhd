{% for line in provenance %}
-- {{ line }}
{% endfor %}
--
-- Runs stored events through the core, first back to back and then with gaps. It checks out_valid
-- and y on every clock, and fails at the first bit that is wrong or late.
--   ghdl -a {{ name }}.vhd {{ name }}_tb.vhd && ghdl --elab-run {{ name }}_tb

library ieee;
use ieee.std_logic_1164.all;

entity {{ name }}_tb is
end entity;

architecture test of {{ name }}_tb is
    constant EVENTS : natural := {{ vectors | length }};
    constant LAST : natural := EVENTS + 20;
    constant LATENCY : natural := {{ latency }};

    type stored_event is record
        inputs : std_logic_vector({{ x_bits - 1 }} downto 0);
        expected : std_logic_vector({{ y_bits - 1 }} downto 0);
    end record;
    type stored_events is array (0 to EVENTS - 1) of stored_event;
    constant VECTORS : stored_events := (
{% for inputs, outputs in vectors %}
        {{ loop.index0 }} => ("{{ inputs }}", "{{ outputs }}"){{ "" if loop.last else "," }}
{% endfor %}
    );

    signal clk, in_valid, out_valid : std_logic := '0';
    signal x : std_logic_vector({{ x_bits - 1 }} downto 0) := (others => '0');
    signal y : std_logic_vector({{ y_bits - 1 }} downto 0);

    -- Whether an event enters on a clock: on each of the first EVENTS, then on every other one
    -- up to LAST.
    function enters(clock : integer) return std_logic is
    begin
        if clock >= 0 and (clock < EVENTS or (clock < LAST and clock mod 2 = 1)) then
            return '1';
        end if;
        return '0';
    end function;
begin
    core : entity work.{{ name }}
        port map (clk => clk, in_valid => in_valid, x => x, out_valid => out_valid, y => y);

    process
        variable sent, received : natural := 0;
    begin
        for clock in 0 to LAST + LATENCY - 1 loop
            in_valid <= enters(clock);
            if enters(clock) = '1' then
                x <= VECTORS(sent mod EVENTS).inputs;
                sent := sent + 1;
            end if;
            wait for 1 ns;
            assert out_valid = enters(clock - LATENCY)
                report "FAIL: out_valid is wrong on clock " & integer'image(clock) severity failure;
            if out_valid = '1' then
                assert y = VECTORS(received mod EVENTS).expected
                    report "FAIL: y is wrong for stored event " & integer'image(received mod EVENTS)
                    severity failure;
                received := received + 1;
            end if;
            clk <= '1';
            wait for 1 ns;
            clk <= '0';
        end loop;
        report "PASS: " & integer'image(received) & " events, 0 mismatches";
        wait;
    end process;
end architecture;
